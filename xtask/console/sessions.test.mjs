// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Signing in and out, and the banners.

import assert from "node:assert/strict";
import { test } from "node:test";
import { card, DESKTOP, open, PHONE, photograph, signIn } from "./browser.mjs";
import { Hub } from "./hub.mjs";

test("a sign-in survives a crash, and each banner goes with its cause", async (t) => {
  const hub = await Hub.start(t);
  const id = hub.call("lab_post_note", { text: "hello" });
  const page = await open(t, hub, PHONE);
  const approve = (await card(page, id)).getByRole("button", { name: "Approve" });
  const [silent, lost] = ["does not answer", "did not confirm"].map((it) => page.getByText(it));
  await hub.crash();
  await approve.tap();
  await Promise.all([silent.waitFor(), lost.waitFor()]);
  await photograph(page, "banners");

  await hub.listen();
  await silent.waitFor({ state: "detached" });
  assert.ok(await lost.isVisible(), "the call is still undecided");
  await approve.tap();
  await card(page, id, "approved");
  assert.equal(await page.locator("#trouble").innerText(), "");
});

test("a decision that comes too late is explained, and then the banner goes", async (t) => {
  const hub = await Hub.start(t);
  const id = hub.call("lab_post_note", { text: "hello" });
  const page = await open(t, hub, DESKTOP);
  await page.route("**/live/standings*", (route) => route.abort());
  hub.run("reject", id);
  await (await card(page, id)).getByRole("button", { name: "Approve" }).click();
  await card(page, id, "rejected");
  const banner = page.getByText("That was not carried out: it was rejected");
  assert.ok(await banner.isVisible());
  await banner.waitFor({ state: "detached" });
  assert.equal(hub.statusOf(id), "rejected");
});

for (const javaScriptEnabled of [true, false]) {
  test(`a tap that meets the form is kept (scripts: ${javaScriptEnabled})`, async (t) => {
    const hub = await Hub.start(t);
    const reason = 'not "today" & <b>never</b>';
    const first = hub.call("lab_post_note", { text: "hello" });
    const second = hub.call("lab_restore_backup", { snapshot: "monday", passphrase: "horse" });
    const page = await open(t, hub, { ...PHONE, javaScriptEnabled });
    /** @param {string} id @param {string} name */
    const tapWithoutSession = async (id, name) => {
      hub.run("token", "revoke", hub.token);
      hub.token = hub.run("token", "issue", "--owner").token;
      if (javaScriptEnabled) await page.getByRole("link", { name: "Sign in" }).waitFor();
      await (await card(page, id)).getByRole("button", { name }).tap();
      await page.locator("#why").getByText("has been revoked").waitFor();
      await photograph(page, "form");
      await page.getByLabel("The owner's token").fill("hk_mistyped");
      await page.keyboard.press("Enter");
      await page.getByText("That is not the owner's token").waitFor();
      await signIn(page, hub.token);
      assert.equal(hub.statusOf(id), "pending");
      assert.equal(await page.locator("[data-chosen]").innerText(), name);
      await photograph(page, "confirm");
    };

    await (await card(page, first)).getByLabel("Reason for rejecting").fill(reason);
    await tapWithoutSession(first, "Reject");
    await page.locator("[data-chosen]").tap();
    await card(page, first, "rejected");
    assert.equal(await page.getByText("Press it again").count(), 0);
    assert.equal(hub.run("approvals", "--all")[0].rejection_reason, reason);

    await page.goto(hub.url);
    await page.getByRole("checkbox", { name: "snapshot" }).check();
    await page.getByRole("combobox").selectOption("7d");
    await tapWithoutSession(second, "Always allow");
    assert.equal(await page.getByRole("combobox").inputValue(), "7d");
    const rule = await page.locator(".rule").first().innerText();
    await page.locator("[data-chosen]").tap();
    await card(page, second, "approved");
    assert.equal(hub.run("rules")[0].rule, rule);
    assert.match(rule, /any passphrase and snapshot/);
  });
}

test("an older tab asks before it decides, and can sign out", async (t) => {
  const hub = await Hub.start(t);
  const id = hub.call("lab_post_note", { text: "hello" });
  const page = await open(t, hub, { ...DESKTOP, javaScriptEnabled: false });
  const [deciding, leaving] = [await page.context().newPage(), await page.context().newPage()];
  for (const tab of [deciding, leaving]) await tab.goto(hub.url);
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByText("You have signed out.").waitFor();
  await signIn(page, hub.token);

  await deciding.getByRole("button", { name: "Approve" }).click();
  await deciding.getByText("Press it again to confirm").waitFor();
  assert.equal(hub.statusOf(id), "pending");

  await leaving.getByRole("button", { name: "Sign out" }).click();
  await leaving.getByText("You have signed out.").waitFor();
  await page.reload();
  await page.getByText("You have signed out.").waitFor();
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
  await card(page, id, "approved");
  hub.call("lab_post_note", { text: "linked" });
  await card(page, id, "used");
  hub.run("token", "revoke", hub.token);
  await page.getByLabel("The owner's token").waitFor();
  await page.getByText("has been revoked").waitFor();
});
