// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// A hub whose trail has about 4,600 records, of 8 accounts over 9 days.

import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { MARKUP } from "./browser.mjs";
import { Hub } from "./hub.mjs";

const DAY = 86_400_000;

// No tool here changes anything.
const FILE = `
services:
  lab:
    kind: process
    shell: {allow: [pwd]}
    tools:
      disk_free: {argv: ["true"], read_only: true}
      post_note: {argv: [echo, "{text}"], params: {text: {type: string}}}
      restore_backup: {argv: [echo, "{name}"], params: {name: {type: string}}, destructive: true}
    roles: {reader: [disk_*], notes: [post_*], restorer: [restore_*]}
  media:
    kind: process
    tools: {rescan: {argv: ["true"]}, search_library: {argv: ["true"], read_only: true}}
    roles: {viewer: [search_*]}
service_accounts:
  claude: {grants: {lab: [reader, notes, "all:approval"], media: [all]}}
  codex: {grants: {lab: [reader, notes], media: [viewer]}}
  nightly: {grants: {lab: [reader, notes, restorer], media: [all]}}
  kitchen-tablet: {grants: {lab: [reader, notes], media: [viewer]}}
  voice: {grants: {lab: [reader, notes], media: [viewer]}}
  research-assistant: {grants: {lab: [reader, notes], media: [viewer]}}
  guest: {grants: {media: [viewer]}}
`;

/** The last has been deleted, and `guest` has made no call. */
const CALLERS = [
  "claude",
  "codex",
  "nightly",
  "kitchen-tablet",
  "voice",
  "research-assistant",
  "old",
];

/** @type {[string, string, object, string | null][]} */
const CALLS = [
  ["lab_disk_free", "ok", {}, null],
  ["media_search_library", "ok", {}, null],
  ["lab_post_note", "ok", { text: "The parcel is behind the Front Door planter" }, null],
  ["lab_post_note", "ok", { text: "Backup finished: 100% of 412 GB", pinned: true }, null],
  ["media_rescan", "denied", {}, "no grant covers the tool"],
  ["lab_post_note", "invalid", { text: 7 }, '`text`: value is not of type "string"'],
  ["media_search_library", "error", {}, null],
];

/**
 * Adds finished calls to the trail.
 * @param {Hub} hub @param {{time: number, account: string, call?: number}[]} calls
 */
export function addCalls(hub, calls) {
  const store = new DatabaseSync(join(hub.folder, "data", "housekey.db"));
  store.exec("PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE");
  const insert = store.prepare(
    `INSERT INTO audit (time, account, service, tool, outcome, duration_ms, arguments, detail)
     VALUES (?, ?, ?, ?, ?, 12, ?, ?)`,
  );
  for (const { time, account, call } of calls) {
    const [tool, outcome, input, detail] = /** @type {(typeof CALLS)[0]} */ (CALLS[call ?? 0]);
    const service = tool.split("_")[0] ?? "";
    insert.run(time, account, service, tool, outcome, JSON.stringify(input), detail);
  }
  store.exec("COMMIT");
  store.close();
}

/** The bulk is written to the store, and the questions are real. @param {import("node:test").TestContext} t */
export async function busyHub(t) {
  const hub = await Hub.startWith(t, FILE);
  let seed = 7;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const now = Date.now();
  const calls = Array.from({ length: 4580 }, () => ({
    time: Math.round(now - ((random() + random()) / 2) ** 1.6 * 9 * DAY),
    account: CALLERS[Math.floor(random() ** 2 * CALLERS.length)] ?? "",
    call: Math.floor(random() ** 2.2 * CALLS.length),
  }));
  calls.sort((a, b) => a.time - b.time);
  addCalls(hub, calls);

  for (const command of ["docker ps", "docker ps -a", "docker ps --quiet"]) {
    hub.run("approve", hub.call("lab_run", { command }));
  }
  const rejected = hub.call("lab_restore_backup", { name: "photos-monday" });
  hub.run("reject", rejected, "--reason", "Not while I am away");
  hub.call("lab_restore_backup", { name: "photos-monday" });
  hub.call("lab_run", { command: "docker compose restart jellyfin" });
  // Names that a link must not take for patterns or markup.
  for (const name of ["*", "lab_disk_free ", MARKUP]) {
    try {
      hub.call(name, {}, "voice");
    } catch {
      // It is refused.
    }
  }
  return hub;
}

/** @param {string | null} text */
export const numberIn = (text) => Number(text?.replace(/\D/g, ""));

/**
 * Fails if the page scrolls sideways, and leaves a screenshot in each scheme.
 * @param {import("playwright-core").Page} page @param {string} name
 */
export async function shootWhole(page, name) {
  await page.waitForLoadState();
  const width = page.viewportSize()?.width ?? 0;
  const needed = await page.evaluate(() => document.documentElement.scrollWidth);
  if (needed > width) throw new Error(`${name} needs ${needed} of ${width} px`);
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    const clip = { x: 0, y: 0, width, height: name.startsWith("audit") ? 1300 : 3200 };
    await page.screenshot({ path: `${name}-${width}-${colorScheme}.png`, fullPage: true, clip });
  }
}
