// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// What holds for every page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DESKTOP, MARKUP, open, PHONE } from "./browser.mjs";
import { Hub } from "./hub.mjs";

/** @typedef {import("playwright-core").Page} Page */

test("every page fits a phone and a desktop, light and dark", async (t) => {
  const hub = await Hub.start(t);
  hub.call("lab_disk_free", {}, "nightly");
  hub.call("lab_post_note", { text: MARKUP }, "nightly");
  hub.call("lab_propose", { name: "restart_plex", reason: "The TV app hangs after each update." });
  hub.run("approve", hub.call("lab_run", { command: "git log --oneline" }), "--always");
  hub.call("lab_run", { command: "docker compose restart jellyfin" });
  hub.call("lab_restore_backup", { snapshot: "photos-monday", passphrase: "correct horse" });
  for (const [size, device] of Object.entries({ phone: PHONE, desktop: DESKTOP })) {
    const page = await open(t, hub, device);
    for (const name of "approvals access rules proposals audit status sign-in".split(" ")) {
      if (name === "sign-in") {
        // An open page that lost its session would go to the form by itself.
        await page.goto("about:blank");
        await page.context().clearCookies();
      }
      await page.goto(`${hub.url}/${name}`);
      if (name === "audit") await page.locator("summary").first().click();
      const width = await page.evaluate(() => document.documentElement.scrollWidth);
      assert.ok(width <= device.viewport.width, `${name} is too wide for a ${size}`);
      const [light, dark] = [await shoot(page, name, size, "light"), await shoot(page, name, size)];
      assert.ok(!light.equals(dark), `${name} has no dark form`);
    }
  }
});

/** @param {Page} page @param {string} name @param {string} size @param {"light" | "dark"} scheme */
async function shoot(page, name, size, scheme = "dark") {
  await page.emulateMedia({ colorScheme: scheme });
  return page.screenshot({ path: `${name}-${size}-${scheme}.png` });
}
