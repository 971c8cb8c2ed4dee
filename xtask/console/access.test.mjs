// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Access, learned rules and proposals, with 155 tools and up to 30 accounts.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { open, PHONE } from "./browser.mjs";
import { Hub } from "./hub.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("node:test").TestContext} TestContext */

const WIDE = { viewport: { width: 1280, height: 800 } };
/** Time for a request that must not be made to show its effect. */
const SETTLING_MS = 500;
const WIKI = [process.execPath, join(import.meta.dirname, "scripted-wiki.mjs")];

/** @param {number} port @param {number} accounts */
const household = (port, accounts) => `
services:
  home:
    kind: house
    url: http://127.0.0.1:${port}
    token: \${env:PATH}
    entities: ["*"]
    roles:
      kids: {tools: [states, "light_*"], entities: ["light.attic_*"]}
      shed: {tools: ["lock_*"], entities: [lock.node_7]}
  wiki:
    kind: stdio
    command: ${JSON.stringify(WIKI)}
    capabilities: [tools, prompts, resources]
    roles:
      cook: {tools: ["*_recipe"], prompts: ["plan_*"], resources: ["wiki://recipes/*"]}
      reader: ["get_*", "list_*"]
  lab:
    kind: process
    shell: {allow: [pwd, docker ps]}
    tools:
      disk_free: {description: Free space on each disk, argv: [df, -h], read_only: true}
      uptime: {description: How long the server has run, argv: [uptime], read_only: true}
      rescan: {description: Rescan the library, argv: ["true"]}
      restart: {description: Restart a container with docker, argv: ["true"]}
      post_note: {argv: [echo, "{text}"], params: {text: {type: string}}}
    roles:
      shell: [run]
      notes: {tools: [post_note], when: {text: {matches: "Dinner *"}}, limit: 3/day}
  printer:
    kind: stdio
    command: [./no-such-program]
    roles: {jobs: {tools: ["print_*"], limit: 5/day}}
service_accounts:
  claude: {grants: {home: [all], wiki: [reader, "all:approval"], lab: [all]}}
  codex: {grants: {lab: ["all:approval"], wiki: [reader]}}
  cook: {grants: {home: [kids], wiki: [cook], lab: [notes, "shell:approval"], printer: [jobs]}}
  gardener: {grants: {home: [shed]}}
  home-assistant: {grants: {lab: [notes]}}
  idle: {grants: {}}
  nursery: {grants: {home: [kids, "all:approval"]}}
  zed: {grants: {home: [all], wiki: [all]}}
${Array.from({ length: accounts - 8 }, (_, n) => `  nightly-${n}: {grants: {home: [kids]}}`).join("\n")}
`;

/** Opens Access, once every service has started. @param {TestContext} t @param {object} device */
async function openHousehold(t, device, accounts = 8) {
  const house = spawn(process.execPath, [join(import.meta.dirname, "scripted-house.mjs")]);
  t.after(() => house.kill());
  const { port } = JSON.parse(String(await once(house.stdout, "data")));
  const hub = await Hub.startWith(t, household(port, accounts));
  hub.run("rules", "add", "cook", "lab", "git status");
  hub.run("rules", "add", "codex", "lab", "cargo test");
  const page = await open(t, hub, device, `${hub.url}/access`);
  await page.waitForFunction(() => !document.querySelector("[data-starting]"));
  return { hub, page };
}

/** @param {Page} page */
const toolsOn = (page) => page.locator("th[scope=row] > code").allTextContents();

/** @param {Page} page @param {string} tool */
const rowOf = (page, tool) => page.locator("tr", { has: page.getByText(tool, { exact: true }) });

/** @param {Page} page @param {string} words */
async function search(page, words) {
  await page.getByLabel("Search").fill(words);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  return toolsOn(page);
}

/** Checks that nothing sticks out, and leaves screenshots. @param {Page} page @param {string} name */
async function shoot(page, name, fullPage = false) {
  const outside = await page.locator("main *").evaluateAll((all) => {
    const edge = document.querySelector("main")?.getBoundingClientRect().right ?? 0;
    return all.filter((it) => it.getBoundingClientRect().right > edge).map((it) => it.outerHTML);
  });
  assert.deepEqual(outside, []);
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `access-${name}-${colorScheme}.png`, fullPage });
  }
}

test("an account's view has all of its own, and nobody else's", async (t) => {
  const { hub, page } = await openHousehold(t, WIDE);
  await page.getByRole("heading", { name: "1 to 100 of 155 tools" }).waitFor();
  await page.locator("thead").getByRole("link", { name: "cook" }).click();
  await page.getByRole("heading", { name: "11 tools" }).waitFor();
  await page.waitForLoadState();
  /** @type {{name: string}[]} */
  const held = hub.run("tools", "--as", "cook");
  assert.deepEqual(
    await toolsOn(page),
    held.map((tool) => tool.name),
  );
  const named = (/** @type {string} */ id) => page.locator(`#${id} li code`).allTextContents();
  assert.deepEqual(await named("prompts"), ["plan_meals"]);
  assert.deepEqual(await named("resources"), ["wiki://recipes/bread", "wiki://recipes/{name}"]);
  assert.deepEqual(await named("rules"), ["git status"]);
  assert.match(await page.locator("#prompts").innerText(), /<b>meals<\/b>/);
  assert.match(await rowOf(page, "lab_post_note").innerText(), /Dinner \*.*3 times a day/);
  assert.match(await page.locator("#gaps").innerText(), /printer has never been up/);
  const printing = page.locator("#grants li", { hasText: "printer" });
  assert.match(await printing.innerText(), /`print_\*` at most 5 times a day/);
  // The file's rules do not count for an account that must ask.
  assert.doesNotMatch(await page.locator("#listing").innerText(), /docker ps|cargo|kitchen|diary/);
  await shoot(page, "account-desktop", true);
  await page.setViewportSize(PHONE.viewport);
  await shoot(page, "account-phone", true);

  assert.deepEqual(await search(page, "BREAD"), []);
  assert.deepEqual(await page.locator("section code").allTextContents(), ["wiki://recipes/bread"]);
  await page.goto(`${hub.url}/access?account=idle`);
  await page.getByText("idle holds nothing").waitFor();
  await page.goto(`${hub.url}/access?account=cluade`);
  await page.getByText("did you mean `claude`").waitFor();
});

test("search finds what the page shows, word by word, in any case", async (t) => {
  const { page } = await openHousehold(t, WIDE);
  assert.deepEqual(await search(page, "unlock"), ["home_lock_unlock"]);
  assert.deepEqual(await search(page, "DOOR unlock  Front"), ["home_lock_unlock"]);
  assert.match(await rowOf(page, "home_lock_unlock").innerText(), /gardener: only lock.node_7/);
  const [locks, reads] = [["home_lock_lock", "home_lock_unlock"], "home_states"];
  assert.deepEqual((await search(page, "front door")).sort(), [...locks, reads]);
  // It is the 37th entity of that tool.
  assert.match(await rowOf(page, reads).innerText(), /lock\.front_door/);
  await shoot(page, "search-desktop");
  assert.deepEqual((await search(page, "bicycle shed")).sort(), [...locks, reads]);
  assert.deepEqual(await search(page, "docker ps"), ["lab_run"]);
  assert.match(await rowOf(page, "lab_run").innerText(), /codex, cook: asks in spite of/);
  assert.deepEqual(await search(page, "cargo test"), ["lab_run"]);
  assert.deepEqual(await search(page, "dinner"), ["lab_post_note"]);
  assert.deepEqual(await search(page, "free space"), ["lab_disk_free"]);
  assert.deepEqual(await search(page, "unlock <b>"), []);
});

for (const accounts of [8, 20]) {
  test(`with ${accounts} accounts every column and its name stay in view`, async (t) => {
    const { hub, page } = await openHousehold(t, WIDE, accounts);
    await page.goto(`${hub.url}/access?find=home`);
    await shoot(page, `${accounts}-top`);
    await page.goto(`${hub.url}/access`);
    await page.locator("tbody tr").nth(80).scrollIntoViewIfNeeded();
    const seen = await page.locator("thead a").evaluateAll((names) =>
      names.filter((name) => {
        const { x, y, width, height } = name.getClientRects()[0];
        return document.elementFromPoint(x + width / 2, y + height / 2) === name;
      }),
    );
    assert.equal(seen.length, accounts);
    await shoot(page, `${accounts}-scrolled`);
  });
}

test("where columns do not fit, each row lists who holds its tool", async (t) => {
  const { page } = await openHousehold(t, WIDE, 30);
  await search(page, "light_turn_on");
  const [whole, some, asking] = await page.locator(".holders li").allInnerTexts();
  assert.deepEqual([whole, asking], ["allowed claude, zed", "may ask nursery"]);
  assert.match(some, /^allowed for 3 of 36 cook, nightly-0, .*nightly-9$/);
  await shoot(page, "30-top");
  await page.setViewportSize(PHONE.viewport);
  await shoot(page, "30-phone", true);
});

test("a row of 36 lights is short on a phone, and opens to show them all", async (t) => {
  const { page } = await openHousehold(t, PHONE);
  await shoot(page, "phone");
  await search(page, "light_turn_on");
  const row = rowOf(page, "home_light_turn_on");
  const lights = async () =>
    new Set((await row.innerText()).match(/light\.\w+_(ceiling|lamp|strip)/g));
  const box = await row.boundingBox();
  assert.ok(box && box.height < PHONE.viewport.height / 2, `it is ${box?.height} px tall`);
  assert.match(await row.locator(".holders").innerText(), /zed/);
  assert.ok((await lights()).size < 12);
  await shoot(page, "lights-phone");
  await row.locator("summary").first().tap();
  await row.locator("details").first().and(page.locator("[open]")).waitFor();
  assert.equal((await lights()).size, 36);
});

test("a service that is starting is named, and its tools join the open page", async (t) => {
  const gate = resolve(`gate-${process.pid}`);
  const file = `
services: {wiki: {kind: stdio, command: ${JSON.stringify([...WIKI, gate])}}}
service_accounts: {claude: {grants: {wiki: [all]}}}`;
  const hub = await Hub.startWith(t, file);
  const page = await open(t, hub, PHONE, `${hub.url}/access?account=claude`);
  await page.getByText("wiki is still starting").waitFor();
  await shoot(page, "starting-phone");
  writeFileSync(gate, "");
  await page.getByRole("heading", { name: "144 tools" }).waitFor();
  assert.equal(await page.locator("#gaps").innerText(), "");
});

for (const javaScriptEnabled of [true, false]) {
  const how = javaScriptEnabled ? "with" : "without";
  test(`a double tap removes one row, ${how} JavaScript`, async (t) => {
    const hub = await Hub.start(t);
    for (const rule of ["git diff", "git log", "git show", "git status"]) {
      hub.run("rules", "add", "claude", "lab", rule);
    }
    for (const name of ["backup", "prune"]) {
      hub.call("lab_propose", { name, reason: "It would help." }, "claude");
      hub.call("lab_propose", { name, reason: "It would help." }, "nightly");
    }
    const page = await open(t, hub, { ...PHONE, javaScriptEnabled });
    const lists = [
      { path: "rules", button: "Revoke", done: /revoked/i, left: () => hub.run("rules") },
      {
        path: "proposals",
        button: "Dismiss",
        done: /dismissed/i,
        left: () => hub.run("tools", "--proposed"),
      },
    ];
    for (const { path, button, done, left } of lists) {
      // The second tap comes before the answer to the first, and then after it.
      for (const pause of [0, SETTLING_MS]) {
        const before = left();
        await page.goto(`${hub.url}/${path}`);
        const box = await page.getByRole("button", { name: button }).first().boundingBox();
        assert.ok(box);
        const tap = () => page.touchscreen.tap(box.x + box.width / 2, box.y + box.height / 2);
        await tap();
        await page.waitForTimeout(pause);
        await tap();
        await page.waitForTimeout(SETTLING_MS);
        await page.locator("main").getByText(done).first().waitFor();
        await page.waitForLoadState();
        assert.deepEqual(left(), before.slice(1));
        await page.screenshot({ path: `access-${path}-${how}-script.png` });
      }
    }
  });
}

test("a row that has gone meanwhile is not said to be removed now", async (t) => {
  const hub = await Hub.start(t);
  hub.run("rules", "add", "claude", "lab", "git log", "--for", "1d");
  const page = await open(t, hub, PHONE, `${hub.url}/rules`);
  // This gives the rule a new id.
  hub.run("rules", "add", "claude", "lab", "git log");
  await page.getByRole("button", { name: "Revoke" }).tap();
  await page.getByText("that rule is no longer there").waitFor();
  assert.equal(hub.run("rules").length, 1);
});
