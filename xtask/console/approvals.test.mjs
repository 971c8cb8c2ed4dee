// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// The page of approvals.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { card, DESKTOP, MARKUP, open, PHONE, photograph } from "./browser.mjs";
import { Hub } from "./hub.mjs";

/** @typedef {import("playwright-core").Page} Page */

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
  await photograph(page, "order");
});

test("calls that differ look different, and joined words stay whole", async (t) => {
  const hub = await Hub.start(t);
  const joined = "می\u200cخواهم 👩\u200d💻";
  const cases = [
    ["echo hi\u00a0#; touch x", String.raw`"echo hi\u00a0#; touch x"`],
    ["a\nb", '"a\nb"'],
    ["a\\nb", String.raw`"a\\nb"`],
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
  const now = await (await card(page, second)).boundingBox();
  assert.ok(now && place && Math.abs(now.y - place.y) < 1 && now.height === place.height);
  assert.equal(await focused(page), `${second} reject`);

  await page.keyboard.press("Enter");
  await card(page, second, "rejected");
  await page.keyboard.press("Enter");
  assert.equal(await focused(page), `${second} card`);
  assert.deepEqual([hub.statusOf(second), hub.statusOf(third)], ["rejected", "pending"]);
});

test("a card takes no decision in the moment that it appears", async (t) => {
  const hub = await Hub.start(t);
  const page = await open(t, hub, DESKTOP);
  await page.evaluate(() => {
    const press = () => document.querySelector("article")?.querySelectorAll("button")[2].click();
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
  assert.equal(await asked.getByRole("combobox").inputValue(), "1h", "the call is critical");
  await asked.getByRole("checkbox", { name: "snapshot" }).check();
  await asked.getByText("restore_backup with any passphrase and snapshot").waitFor();
  await asked.getByRole("combobox").selectOption("1d");
  await asked.getByRole("button", { name: "Always allow" }).tap();
  await asked.getByText(/Learned: restore_backup with any passphrase and snap.*until/).waitFor();
  await photograph(page, "learned");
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

test("a card follows its call from waiting to killed, approved, withdrawn and run", async (t) => {
  const hub = await Hub.start(t);
  const page = await open(t, hub, PHONE);
  const call = hub.startCall(t, "lab_post_note", { text: "Dinner is at seven" });
  await page.getByText("The agent is waiting").waitFor();
  const [{ id }] = hub.run("approvals");
  const shown = await card(page, id);
  call.kill("SIGKILL");
  await shown.getByText("The agent has stopped waiting").waitFor();

  // The second tap lands where Withdraw is about to be.
  await shown.getByRole("button", { name: "Approve" }).dblclick({ delay: 150 });
  await shown.getByText("Approved, but the agent has stopped waiting").waitFor();
  await photograph(page, "just-approved");
  await page.waitForSelector(".card.small:not(.arriving)");
  assert.equal(hub.statusOf(id), "approved");
  await shown.getByRole("button", { name: "Withdraw" }).tap();
  await shown.getByText("Withdrawn").waitFor();
  assert.equal(hub.statusOf(id), "rejected");

  hub.run("approve", id);
  hub.call("lab_post_note", { text: "Dinner is at seven" });
  await shown.getByText("Ran", { exact: true }).waitFor();
  assert.equal(await shown.getByRole("button").count(), 0);
});

/** @param {string} grants @param {string} [more] */
const files = (grants, more = "") => `
services:
  files:
    kind: process
    tools:
      write:
        description: Write a file
        argv: [echo, "{path}", "{content}"]
        params: {path: {type: string}, content: {type: string}}
        destructive: true
      ${more}
  any: {kind: stdio, command: [sh, any.sh]}
service_accounts:
  claude: {grants: {files: [${grants}], any: ["all:approval"]}}
`;

/** An MCP server whose one tool takes any arguments. */
const ANY_SERVER = String.raw`while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"any","version":"1"}}' ;;
    *'"tools/list"'*) body='"result":{"tools":[{"name":"edit","description":"Change an automation","inputSchema":{"type":"object"}}]}' ;;
    *) body='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$body"
done`;

/** @param {import("node:test").TestContext} t */
async function filesHub(t) {
  const hub = await Hub.startWith(t, files('"all:approval"'));
  writeFileSync(join(hub.folder, "any.sh"), ANY_SERVER);
  return hub;
}

/**
 * Whether a tap at its middle would reach it.
 * @param {import("playwright-core").Locator} element
 */
const isInReach = (element) =>
  element.evaluate((it) => {
    const { x, y, width, height } = it.getBoundingClientRect();
    return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

test("what can no longer run says why", async (t) => {
  const hub = await filesHub(t);
  const write = (/** @type {string} */ path) => hub.call("files_write", { path, content: "x" });
  const apply = (/** @type {string} */ file) => {
    writeFileSync(join(hub.folder, "housekey.yaml"), file);
    hub.run("apply", "--yes");
  };
  const late = ["call", "--approval-wait=0", "--limit=approval-lifetime=1ms", "--as=claude"];
  hub.run(...late, "files_write", '{"path": "late", "content": "x"}');
  hub.run("reject", write("refused"), "--reason=no");
  const [approved, pending] = [write("approved"), write("pending")];
  hub.run("approve", approved);
  const pages = [await open(t, hub, PHONE), await open(t, hub, DESKTOP)];
  for (const page of pages) {
    await page.getByText("What became of the last 2 requests").click();
    await page.getByText("Expired unanswered").waitFor();
    await photograph(page, "standings", true);
  }
  const [page] = pages;
  apply(files(""));
  for (const id of [approved, pending]) {
    await page.locator(`#approval-${id}`).getByText("no grant covers it").waitFor();
  }
  apply(files('"all:approval"', 'list: {argv: ["true"]}'));
  for (const id of [approved, pending]) {
    await (await card(page, id, "expired")).getByText("its service has changed").waitFor();
  }
});

test("a long argument is folded behind the short ones, and the buttons stay near", async (t) => {
  const hub = await filesHub(t);
  const lines = Array.from({ length: 300 }, (_, index) => `  setting_${index + 1} = true`);
  const id = hub.call("files_write", { content: lines.join("\n"), path: "/etc/hosts" });
  for (const device of [PHONE, DESKTOP, { ...PHONE, javaScriptEnabled: false }]) {
    const page = await open(t, hub, device);
    const shown = await card(page, id);
    const reject = shown.getByRole("button", { name: "Reject" });
    assert.deepEqual(await shown.locator(".values dt").allInnerTexts(), ["path", "content"]);
    const folded = await shown.locator(".values").innerText();
    assert.match(folded, /Only part is shown. Show all 300 lines, 6191 characters/);
    assert.ok(folded.includes("setting_300") && !folded.includes("setting_150"));
    assert.ok((await isInReach(reject)) && (await isInReach(shown.locator(".values dd").first())));
    await photograph(page, "folded");

    await shown.getByText("Show all").click();
    assert.equal(await shown.locator(".fold .lines").innerText(), `"${lines.join("\n")}"`);
    await shown.getByText("setting_150 ").evaluate((it) => it.scrollIntoView({ block: "center" }));
    assert.ok(await isInReach(reject));
    await photograph(page, "unfolded");
  }
});

test("padding does not push the end of a folded line out of view", async (t) => {
  const hub = await filesHub(t);
  const id = hub.call("files_write", { content: `start ${"fine ".repeat(900)}END`, path: "a" });
  const page = await open(t, hub, PHONE);
  const shown = await (await card(page, id)).locator(".values").innerText();
  assert.match(shown, /1 line, 4509 characters\s+"start fine.*…\s+….*fine END"$/);
  await photograph(page, "padded");
});

test("deep JSON keeps its nesting on a phone", async (t) => {
  const hub = await filesHub(t);
  const message = "The front door has been open for ten minutes.\nPlease close it.";
  const action = { choose: [{ sequence: [{ data: { message } }] }] };
  const id = hub.call("any_edit", { action, id: 7 });
  for (const device of [PHONE, DESKTOP]) {
    const page = await open(t, hub, device);
    const shown = await card(page, id);
    if (await shown.getByText("Show all").count()) await shown.getByText("Show all").click();
    const whole = shown.locator(".wide .lines").first();
    const places = await lefts(whole, ['"choose"', '"sequence"', '"data"', '"message"', "Please"]);
    assert.ok(
      places.every((left, index) => left > (places[index - 1] ?? 0)),
      `${places}`,
    );
    // The leftmost point of a word that has wrapped is not left of its key's.
    const [wrapped] = await lefts(whole, ["minutes"]);
    assert.ok(wrapped >= places[3]);
    assert.ok(await whole.evaluate((it) => it.scrollWidth <= it.clientWidth));
    await photograph(page, "nested");
  }
});

test("decided cards shrink, and a new one comes before them", async (t) => {
  const hub = await Hub.start(t);
  const ids = ["a", "b", "c", "d"].map((text) => hub.call("lab_post_note", { text }));
  const page = await open(t, hub, PHONE);
  const heightOf = async (/** @type {string} */ id) =>
    (await page.locator(`#approval-${id}`).boundingBox())?.height ?? 0;
  const before = await heightOf(ids[0]);
  for (const id of ids) await (await card(page, id)).getByRole("button", { name: "Reject" }).tap();
  await page.waitForFunction(() => document.querySelectorAll(".card.small").length === 4);
  assert.ok((await heightOf(ids[0])) < before / 2);

  const fresh = await card(page, hub.call("lab_post_note", { text: "new" }));
  assert.ok(await isInReach(fresh.getByRole("button", { name: "Approve" })));
  await photograph(page, "shrunk");
});

test("a decided card keeps its size while shrinking would move a pending one", async (t) => {
  const hub = await Hub.start(t);
  const [first, second] = ["a", "b"].map((text) => hub.call("lab_post_note", { text }));
  const page = await open(t, hub, { viewport: { width: 1280, height: 1400 } });
  const place = await (await card(page, second)).boundingBox();
  await (await card(page, first)).getByRole("button", { name: "Approve" }).click();
  await card(page, first, "approved");
  // A new card joins only after an attempt to shrink the others.
  await card(page, hub.call("lab_post_note", { text: "c" }));
  assert.deepEqual(await (await card(page, second)).boundingBox(), place);
  await photograph(page, "kept");
});
