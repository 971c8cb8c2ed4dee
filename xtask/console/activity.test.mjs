// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// The page of activity.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DESKTOP, open, PHONE } from "./browser.mjs";
import { busyHub, numberIn, shootWhole } from "./trail.mjs";

// A day must not end while the test runs, and Kathmandu's ends at 18:15 UTC.
const timezoneId = new Date().getUTCHours() < 16 ? "Asia/Kathmandu" : "Australia/Eucla";
const ZONE_NAME = /Kat.?mandu|Eucla/;

test("the week's activity", async (t) => {
  const hub = await busyHub(t);
  const page = await open(t, hub, { viewport: { width: 1280, height: 800 }, timezoneId });
  await page.getByRole("link", { name: "Activity" }).click();
  await page.locator("#zone", { hasText: ZONE_NAME }).waitFor();

  await t.test("each figure is the count of the page that it links to", async () => {
    const figures = await page.locator("a.figure, .chart a").evaluateAll((links) =>
      links.map((link) => ({
        address: /** @type {HTMLAnchorElement} */ (link).href,
        text: (link.querySelector(".figure") ?? link).textContent,
      })),
    );
    assert.ok(figures.length > 70, `only ${figures.length} figures`);
    for (const { address, text } of figures) {
      const html = await page.evaluate(async (it) => (await fetch(it)).text(), address);
      assert.equal(numberIn(html.match(/id="count">(.*?)</)?.[1] ?? ""), numberIn(text), address);
    }
  });

  await t.test("it agrees with the command", async () => {
    hub.options.env.TZ = timezoneId;
    /** @type {{days: {calls: number}[]}} */
    const { days } = hub.run("audit", "summary");
    const drawn = await page.locator(".chart .figure").allTextContents();
    assert.deepEqual(
      drawn.map(numberIn),
      days.map((day) => day.calls),
    );
    const unused = await page.locator("#unused li").allTextContents();
    assert.deepEqual(unused, ["guest on media viewer", "nightly on lab restorer"]);
  });

  await t.test("it fits a phone, a tablet and a desktop", async (t) => {
    const phone = await open(t, hub, { ...PHONE, timezoneId });
    const tablet = await open(t, hub, { viewport: { width: 800, height: 1000 }, timezoneId });
    for (const device of [page, tablet, phone]) {
      for (const days of [366, 90, 7]) {
        await device.goto(`${hub.url}/activity?days=${days}`);
        await device.locator("#zone", { hasText: ZONE_NAME }).waitFor();
        await shootWhole(device, `activity-${days}`);
      }
    }
  });

  await t.test("the suggested command does what it says", async (t) => {
    const page = await open(t, hub, DESKTOP, `${hub.url}/activity`);
    assert.match(await page.locator(".saving").innerText(), /would have saved 3 questions/);
    const command = await page.locator(".saving pre").textContent();
    assert.equal(command, "housekey rules add claude lab 'docker ps'");
    hub.run("rules", "add", "claude", "lab", "docker ps");
    await page.reload();
    await page.getByText("No rule to suggest").waitFor();
  });
});
