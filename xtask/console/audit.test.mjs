// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// The page of the audit trail.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DESKTOP, open, PHONE } from "./browser.mjs";
import { Hub } from "./hub.mjs";
import { addCalls, busyHub, numberIn, shootWhole } from "./trail.mjs";

/** @typedef {import("playwright-core").Page} Page */

/** Sends the form, and returns how many records match. @param {Page} page */
async function filter(page) {
  const loaded = page.waitForEvent("load");
  await page.getByRole("button", { name: "Filter" }).click();
  await loaded;
  return numberIn(await page.locator("#count").textContent());
}

test("a day is the browser's, also when its clocks change", async (t) => {
  const hub = await Hub.start(t);
  hub.run("audit", "retention", "36500");
  // 2 November 2025 had 25 hours in New York.
  const times = ["02T03:59", "02T04:00", "03T04:59", "03T05:00"];
  addCalls(
    hub,
    times.map((time) => ({ time: Date.parse(`2025-11-${time}Z`), account: "claude" })),
  );
  const page = await open(t, hub, { ...DESKTOP, timezoneId: "America/New_York" });
  await page.goto(`${hub.url}/audit?account=claude`);
  await page.locator("#zone", { hasText: "America/New_York" }).waitFor();
  await page.waitForLoadState();
  const days = (await page.locator(".day").allInnerTexts()).map((it) => it.replace(/\s+/g, " "));
  assert.deepEqual(days, [
    "Monday 3 November 2025 1 record",
    "Sunday 2 November 2025 2 records",
    "Saturday 1 November 2025 1 record",
  ]);
  await page.getByLabel("From").fill("2025-11-02");
  await page.getByLabel("To", { exact: true }).fill("2025-11-02");
  assert.equal(await filter(page), 2);
});

test("a long trail", async (t) => {
  const hub = await busyHub(t);
  const page = await open(t, hub, { viewport: { width: 1280, height: 800 } });

  await t.test("yesterday is one click away, and its count is that of all its pages", async () => {
    await page.goto(`${hub.url}/audit`);
    await page.getByRole("link", { name: "Yesterday" }).click();
    await page.waitForURL(/from=/);
    assert.match(await page.locator(".day h2").innerText(), /^Yesterday, /);
    const count = numberIn(await page.locator("#count").textContent());
    let listed = await page.locator(".records details").count();
    const older = page.getByRole("link", { name: "Older records" });
    while (await older.count()) {
      await page.goto(`${hub.url}/audit${await older.getAttribute("href")}`);
      listed += await page.locator(".records details").count();
    }
    assert.ok(count > 100);
    assert.equal(listed, count);
  });

  await t.test("a deleted account can be chosen, and a mistyped one is named", async () => {
    await page.goto(`${hub.url}/audit?account=cluade`);
    await page.getByText("did you mean `claude`?").waitFor();
    await page.getByLabel("Account").selectOption({ label: "old (deleted)" });
    assert.ok((await filter(page)) > 100);
    assert.deepEqual(new Set(await page.locator(".who").allTextContents()), new Set(["old"]));
  });

  await t.test("a search finds what the rows show", async () => {
    await page.goto(`${hub.url}/audit`);
    for (const words of ["front door", "docker ps", "100%", "no grant covers", "I am away"]) {
      await page.getByRole("searchbox", { name: "Search" }).fill(words);
      assert.ok((await filter(page)) > 0, words);
      for (const row of await page.locator(".records details").allTextContents()) {
        for (const word of words.split(" ")) assert.match(row, new RegExp(word, "i"));
      }
    }
  });

  await t.test("a decision shows what was asked, at both widths", async (t) => {
    for (const device of [page, await open(t, hub, PHONE)]) {
      await device.goto(`${hub.url}/audit`);
      await shootWhole(device, "audit-all");
      await device.goto(`${hub.url}/audit?kind=questions`);
      const decision = device.locator(".records details", { hasText: "rejected" });
      await decision.locator("summary").click();
      assert.match(await decision.innerText(), /claude.*Not while I am away.*photos-monday/s);
      await shootWhole(device, "audit-questions");
    }
  });
});
