// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// The page of status, and pages that must not wait for a service.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { DESKTOP, MARKUP, open, PHONE } from "./browser.mjs";
import { Hub } from "./hub.mjs";

/** @typedef {import("playwright-core").Page} Page */

/** An MCP server that adds its process id to `starts`. */
const SERVER = `
require("node:fs").appendFileSync("starts", process.pid + "\\n");
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} } },
  "tools/list": { tools: [{ name: "search", inputSchema: { type: "object" } }] },
};
require("node:readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const result = results[method] ?? {};
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

const SERVICES = {
  backup: {
    kind: "process",
    env: { PATH: "/usr/bin:/bin" },
    tools: { free: { argv: ["df"] }, snapshot: { argv: ["not-installed"] } },
  },
  broken: { kind: "stdio", command: ["sh", "-c", 'echo "$0" >&2; exit 1', MARKUP] },
  codex: { kind: "native" },
  hangs: { kind: "stdio", command: ["sleep", "600"] },
  lab: { kind: "process", tools: { note: { description: "Post a note", argv: ["true"] } } },
  laptop: {},
  old: { archived: true },
  wiki: { kind: "stdio", cwd: ".", command: [process.execPath, "-e", SERVER] },
};

/** @param {object} services */
function file(services) {
  const grants = { lab: ["all:approval"], hangs: ["all"], codex: ["all"] };
  return JSON.stringify({ services, service_accounts: { claude: { grants } } });
}

/** @param {Page} page @param {string} slug */
function row(page, slug) {
  return page.locator(`li[data-service="${slug}"]`);
}

/** @param {Page} page @param {string} slug @param {string} health */
function shows(page, slug, health) {
  return row(page, slug).locator(`.tag[data-is="${health}"]`).waitFor();
}

/** @param {Hub} hub */
function starts(hub) {
  return readFileSync(join(hub.folder, "starts"), "utf8").trim().split("\n").map(Number);
}

/** Waits until the server has been started `count` times. @param {Hub} hub @param {number} count */
async function started(hub, count) {
  for (let tries = 0; tries < 1200 && starts(hub).length < count; tries++) await sleep(50);
  assert.equal(starts(hub).length, count);
}

test("no page and no decision waits for a service that hangs at its start", async (t) => {
  // A page that waited would outlast the browser's patience.
  const hub = await Hub.startWith(t, file(SERVICES), "--limit=start-wait=1h,discovery-wait=1h");
  const id = hub.call("lab_note", {});
  const page = await open(t, hub, DESKTOP);
  await page.getByRole("heading", { name: "Post a note" }).waitFor();
  const decided = page.waitForResponse((it) => it.url().includes(`/approvals/${id}`) && it.ok());
  await page.getByRole("button", { name: "Approve", exact: true }).click();
  await decided;
  assert.equal(hub.statusOf(id), "approved");
  for (const path of ["access", "access?account=claude", "audit", "status"]) {
    assert.equal((await page.goto(`${hub.url}/${path}`))?.status(), 200, path);
  }
  await shows(page, "hangs", "starting");
});

test("each state is shown, on a phone and on a desktop", async (t) => {
  const hub = await Hub.startWith(t, file(SERVICES), "--limit=start-wait=1h");
  const wide = { viewport: { width: 1280, height: 1000 } };
  for (const [size, device] of Object.entries({ phone: PHONE, desktop: wide })) {
    const page = await open(t, hub, device, `${hub.url}/status`);
    const expected = { backup: "partly up", broken: "down", old: "archived", wiki: "up" };
    for (const [slug, health] of Object.entries(expected)) await shows(page, slug, health);
    await row(page, "backup").getByText("`not-installed` is not on the PATH").waitFor();
    await row(page, "broken").getByText(MARKUP).waitFor();
    await row(page, "codex").getByText("no client's hook is on record").waitFor();
    assert.equal(await page.getByRole("button", { name: /^Restart (old|codex)$/ }).count(), 0);
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    assert.ok(width <= device.viewport.width);
    await page.screenshot({ path: `status-states-${size}.png`, fullPage: true });
  }
});

test("an open page follows the services, and leaves the focus alone", async (t) => {
  const hub = await Hub.startWith(t, file(SERVICES), "--limit=ping-interval=200ms,hang-wait=5s");
  const page = await open(t, hub, DESKTOP, `${hub.url}/status`);
  await shows(page, "wiki", "up");
  const button = await page.getByRole("button", { name: "Restart wiki" }).elementHandle();
  await button?.focus();

  process.kill(Number(starts(hub)[0]), "SIGSTOP");
  await shows(page, "wiki", "down");
  await row(page, "wiki").getByText("it has stopped answering").waitFor();
  await shows(page, "wiki", "up");

  const { broken: _, ...others } = SERVICES;
  mkdirSync(join(hub.folder, "photos"));
  const added = { ...others, photos: { ...SERVICES.lab, root: "photos" } };
  writeFileSync(join(hub.folder, "housekey.yaml"), file(added));
  hub.run("apply", "--yes", "--allow-destructive");
  await shows(page, "photos", "up");
  assert.deepEqual(await page.locator("#board h2").allTextContents(), Object.keys(added).sort());
  rmdirSync(join(hub.folder, "photos"));
  await row(page, "photos").getByText("photos` is gone").waitFor();
  await page.getByRole("status").getByText("photos is down").waitFor();
  assert.ok(await button?.evaluate((element) => element === document.activeElement));

  await page.route("**/status", (route) => route.abort());
  await page.getByText("may no longer be true").waitFor();
  await page.unroute("**/status");
  await page.getByText("may no longer be true").waitFor({ state: "hidden" });
});

test("Restart replaces the server once, with or without the script", async (t) => {
  const hub = await Hub.startWith(t, file(SERVICES));
  const restarts = () => hub.run("audit", "--tool=restart").arguments;
  const page = await open(t, hub, PHONE, `${hub.url}/status`);
  await shows(page, "wiki", "up");
  await page.getByRole("button", { name: "Restart wiki" }).dblclick();
  await row(page, "wiki").getByText("Told to restart at").waitFor();
  await started(hub, 2);
  await shows(page, "wiki", "up");
  assert.deepEqual([starts(hub).length, restarts()], [2, { service: "wiki" }]);
  assert.equal(await page.locator(":focus").getAttribute("aria-label"), "Restart wiki");
  await page.screenshot({ path: "status-restarted-phone.png" });

  const plain = await open(t, hub, { ...DESKTOP, javaScriptEnabled: false }, `${hub.url}/status`);
  await plain.getByRole("button", { name: "Restart wiki" }).click();
  await started(hub, 3);
  await shows(page, "wiki", "up");
});
