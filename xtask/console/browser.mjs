// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// The browser that the tests share. `cargo xtask interop console` runs them in a scratch folder.

import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";

/** @typedef {import("./hub.mjs").Hub} Hub */

export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
export const DESKTOP = { viewport: { width: 1200, height: 800 } };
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
  const page = await browser.newPage({ ...device, ignoreHTTPSErrors: true });
  page.setDefaultTimeout(60_000);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await page.getByLabel("The owner's token").fill(hub.token);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  return page;
}
