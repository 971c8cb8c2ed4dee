// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Keeps the console's pages current. Every page works without it.

import { followCards, hasOpenCards } from "./approvals.js";
import { clearBanner, get, Refusal, say, showBanner } from "./frame.js";

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 5000;

const title = document.title;

async function refresh() {
  /** @type {string[]} */
  const pending = await (await get("/live/pending")).json();
  say("waiting", pending.length ? String(pending.length) : "");
  document.title = pending.length ? `(${pending.length}) ${title}` : title;
  await followCards(pending);
}

/** @param {unknown} error */
function report(error) {
  const here = location.pathname + location.search;
  if (!(error instanceof Refusal)) {
    showBanner("hub", "The hub does not answer. Trying again…");
  } else if (error.status !== 401) {
    showBanner("hub", error.message);
  } else if (hasOpenCards()) {
    // To leave now could lose a reason that is being typed, or a tap that is on its way.
    showBanner("hub", error.message, { label: "Sign in", href: here });
  } else {
    location.replace(here);
  }
}

/** Puts times in the reader's zone, and keeps "5 minutes ago" true. */
function showTimes() {
  const relative = new Intl.RelativeTimeFormat("en");
  const local = new Intl.DateTimeFormat(undefined, {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    second: "2-digit",
  });
  for (const time of document.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const minutes = Math.trunc((moment.getTime() - Date.now()) / 60_000);
    const ago = minutes < 0 ? relative.format(minutes, "minute") : "just now";
    const text = time.hasAttribute("data-relative") ? ago : local.format(moment);
    if (time.textContent !== text) time.textContent = text;
  }
}

async function follow() {
  for (;;) {
    showTimes();
    await new Promise((wake) => setTimeout(wake, document.hidden ? HIDDEN_POLL_MS : POLL_MS));
    await refresh().then(() => clearBanner("hub"), report);
  }
}

/**
 * A strict cookie is withheld when a link on another site is followed, so the form may be shown to
 * an owner who is signed in. A request from this page carries it.
 * @param {HTMLElement} form
 */
async function resumeSession(form) {
  document.getElementById("unencrypted")?.toggleAttribute("hidden", isSecureContext);
  if (document.getElementById("kept")) return;
  if ((await fetch("/live/pending")).ok) location.replace(form.dataset.next ?? "/");
}

const signIn = document.getElementById("sign-in");
if (signIn) resumeSession(signIn);
if (document.getElementById("waiting")) follow();
