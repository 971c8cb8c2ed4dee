// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// The page of approvals, and signing in.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DESKTOP, MARKUP, open, PHONE } from "./browser.mjs";
import { Hub } from "./hub.mjs";

/** @typedef {import("playwright-core").Page} Page */

/** The card, once it can be decided or has `status`. @param {Page} page @param {string} id */
async function card(page, id, status = "pending") {
  await page.waitForSelector(`#approval-${id}[data-status=${status}]:not(.arriving)`);
  return page.locator(`#approval-${id}`);
}

/** @param {Page} page */
const focused = (page) =>
  page.evaluate(() => {
    const element = /** @type {HTMLButtonElement} */ (document.activeElement);
    return `${element.closest("article")?.dataset.id} ${element.value ?? "card"}`;
  });

test("a call appears live, its markup stays text, and a tap approves it", async (t) => {
  const hub = await Hub.start(t);
  const page = await open(t, hub, PHONE);
  const id = hub.call("lab_post_note", { text: `${MARKUP}\u202e${"w".repeat(300)}` });
  const shown = await card(page, id);
  assert.ok((await shown.innerText()).includes(`${MARKUP}\\u202e`));
  assert.equal(await shown.locator("img, script").count(), 0);
  assert.equal(await page.title(), "(1) Approvals · Housekey");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await shown.getByRole("button", { name: "Approve" }).tap();
  await card(page, id, "approved");
  assert.equal(hub.statusOf(id), "approved");
});

/**
 * Where each of `words` is drawn, from the left, within `element`.
 * @param {import("playwright-core").Locator} element @param {string[]} words
 */
const lefts = (element, words) =>
  element.evaluate((root, words) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const places = words.map(() => Number.NaN);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      for (const [index, word] of words.entries()) {
        const at = node.textContent?.indexOf(word) ?? -1;
        if (at < 0) continue;
        const range = new Range();
        range.setStart(node, at);
        range.setEnd(node, at + word.length);
        places[index] = range.getBoundingClientRect().left;
      }
    }
    return places;
  }, words);

test("words are drawn in the order in which the shell reads them", async (t) => {
  const hub = await Hub.start(t);
  const page = await open(t, hub, DESKTOP);
  for (const words of [
    ["cat ", "טיוטה", " > ", "חוזה"],
    ["mv ", "قديم", "/", "ملف", " 2", "> ", "١٢", " | ", "جديد"],
  ]) {
    const id = hub.call("lab_run", { command: words.join("") });
    await page.goto(`${hub.url}/approvals`);
    const onCard = await lefts((await card(page, id)).locator(".values dd"), words);
    await page.goto(`${hub.url}/audit`);
    await page.locator("summary").first().click();
    const inAudit = await lefts(page.locator("details[open] pre").first(), words);
    for (const places of [onCard, inAudit]) {
      const isInOrder = places.every((left, index) => left > (places[index - 1] ?? 0));
      assert.ok(isInOrder, `${words.join("")} is drawn at ${places}`);
    }
  }
  await shoot(page, "order", "audit", "light");
});

test("calls that differ look different, and joined words stay whole", async (t) => {
  const hub = await Hub.start(t);
  const joined = "می\u200cخواهم 👩\u200d💻";
  const cases = [
    ["echo hi\u00a0#; touch x", String.raw`"echo hi\u00a0#; touch x"`],
    ["a\nb", '"a\\n\nb"'],
    ["a\tb", String.raw`"a\tb"`],
    ["a\\tb", String.raw`"a\\tb"`],
    ["x ", '"x "'],
    ["1", '"1"'],
    ["cat טיוטה > חוזה", '"cat טיוטה > חוזה"'],
    [joined, `"${joined}"`],
  ];
  const ids = cases.map(([text]) => hub.call("lab_post_note", { text }));
  const page = await open(t, hub, DESKTOP);
  for (const [index, id] of ids.entries()) {
    assert.equal(await (await card(page, id)).locator(".values dd").innerText(), cases[index][1]);
  }
  await page.screenshot({ path: "spelled.png", fullPage: true });
});

test("no update moves a card or the focus, and the keyboard alone decides", async (t) => {
  const hub = await Hub.start(t);
  const first = hub.call("lab_run", { command: "git status" });
  const second = hub.call("lab_post_note", { text: "second" });
  const page = await open(t, hub, PHONE);
  for (let tabs = 0; (await focused(page)) !== `${second} reject`; tabs++) {
    assert.ok(tabs < 30, "the button cannot be reached");
    await page.keyboard.press("Tab");
  }
  const place = await (await card(page, second)).boundingBox();
  hub.run("approve", first);
  const third = hub.call("lab_post_note", { text: "third" });
  await card(page, first, "approved");
  await card(page, third);
  assert.deepEqual(await (await card(page, second)).boundingBox(), place);
  assert.equal(await focused(page), `${second} reject`);

  await page.keyboard.press("Enter");
  assert.deepEqual(await (await card(page, second, "rejected")).boundingBox(), place);
  await page.keyboard.press("Enter");
  assert.equal(await focused(page), `${second} card`);
  assert.deepEqual([hub.statusOf(second), hub.statusOf(third)], ["rejected", "pending"]);
});

test("a card takes no decision in the moment that it appears", async (t) => {
  const hub = await Hub.start(t);
  const page = await open(t, hub, DESKTOP);
  await page.evaluate(() => {
    const press = () => document.querySelector("article")?.querySelector("button")?.click();
    new MutationObserver(press).observe(document.querySelector("#cards") ?? document, {
      childList: true,
    });
  });
  const id = hub.call("lab_post_note", { text: "sudden" });
  await card(page, id);
  assert.equal(hub.statusOf(id), "pending");
});

test("always allow works without scripts", async (t) => {
  const hub = await Hub.start(t);
  hub.call("lab_run", { command: "git status --short" });
  const page = await open(t, hub, { ...DESKTOP, javaScriptEnabled: false });
  await page.getByRole("button", { name: "Always allow" }).click();
  await page.getByText("Approved").waitFor();
  assert.equal(hub.run("rules")[0].rule, "git status");
});

test("a rule for a tool is read, freed and then shown with its end", async (t) => {
  const hub = await Hub.start(t);
  const backup = (/** @type {string} */ snapshot) =>
    hub.call("lab_restore_backup", { snapshot, passphrase: "correct horse" });
  const id = backup("monday");
  const page = await open(t, hub, PHONE);
  const asked = await card(page, id);
  await asked.getByText('restore_backup where snapshot is "monday" (any passphrase').waitFor();
  await asked.getByRole("checkbox", { name: "snapshot" }).check();
  await asked.getByRole("combobox").selectOption("1d");
  await asked.getByRole("button", { name: "Always allow" }).tap();
  await asked.getByText(/Now allows restore_backup with any passphrase and snap.*until/).waitFor();
  await shoot(page, "learned", "phone");
  assert.equal(backup("tuesday"), undefined);

  await page.goto(`${hub.url}/access`);
  await page.getByText('nightly: allowed where text matches "Backup *"').waitFor();
});

test("the agent is told why a call was rejected", async (t) => {
  const hub = await Hub.start(t);
  const id = hub.call("lab_post_note", { text: "hello" });
  const page = await open(t, hub, DESKTOP);
  const asked = await card(page, id);
  await asked.getByLabel("Reason for rejecting").fill("not on the board");
  await page.keyboard.press("Enter");
  await card(page, id, "rejected");
  const answer = hub.run("call", "--as", "claude", "lab_post_note", '{"text": "hello"}');
  assert.match(answer.content[0].text, /The owner says: not on the board/);
});

test("a link from another site works behind TLS, until the token is revoked", async (t) => {
  const hub = await Hub.start(t, "--behind-proxy");
  const id = hub.call("lab_post_note", { text: "linked" });
  const link = `https://hub.test:${await hub.proxy(t)}/approvals/${id}`;
  const page = await open(t, hub, PHONE, link);
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.secure, cookie.httpOnly, cookie.sameSite], [true, true, "Strict"]);

  const notice = { contentType: "text/html", body: `<a href="${link}">Open</a>` };
  await page.route("https://notices.test/**", (route) => route.fulfill(notice));
  await page.goto("https://notices.test/");
  await page.getByRole("link").tap();
  await (await card(page, id)).getByRole("button", { name: "Approve" }).tap();
  await page.getByText("Approved", { exact: true }).waitFor();
  hub.run("token", "revoke", hub.token);
  await page.getByLabel("The owner's token").waitFor();
});
