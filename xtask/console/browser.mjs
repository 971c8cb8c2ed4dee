// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// The browser that the tests share. `cargo xtask interop console` runs them in a scratch folder.

import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { ZONE } from "./hub.mjs";

/** @typedef {import("./hub.mjs").Hub} Hub */
/** @typedef {import("playwright-core").Page} Page */

export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
export const DESKTOP = { viewport: { width: 1280, height: 800 } };
export const MARKUP = `<img src=x onerror="document.title='taken'"></dd><script>alert(1)</script>`;

const browser = await chromium.launch({
  executablePath: process.env.HOUSEKEY_CHROMIUM,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ],
});
after(() => browser.close());

/**
 * Opens `url` and signs in. The test fails if a script throws or the security policy is broken.
 * @param {import("node:test").TestContext} t @param {Hub} hub
 * @param {import("playwright-core").BrowserContextOptions} device
 */
export async function open(t, hub, device, url = hub.url) {
  const options = { timezoneId: ZONE, ...device, ignoreHTTPSErrors: true };
  const context = await browser.newContext(options);
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await signIn(page, hub.token);
  return page;
}

/** Fills in the form that is on the page. @param {Page} page @param {string} token */
export async function signIn(page, token) {
  await page.getByLabel("The owner's token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  // The button is there before the rest of the page, and before its scripts have run.
  await page.waitForLoadState();
}

/**
 * An approval's card, once it has `status` and takes a tap.
 * @param {Page} page @param {string} id
 */
export async function card(page, id, status = "pending") {
  await page.waitForSelector(`#approval-${id}[data-status=${status}]:not(.arriving)`);
  return page.locator(`#approval-${id}`);
}

/**
 * Saves the screen, light and dark, for a person to look at.
 * @param {Page} page @param {string} name
 */
export async function photograph(page, name, fullPage = false) {
  await page.waitForLoadState();
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    const path = `${name}-${page.viewportSize()?.width}-${colorScheme}.png`;
    await page.screenshot({ path, fullPage });
  }
}
