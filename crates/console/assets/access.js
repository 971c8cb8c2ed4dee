// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// The pages of access, learned rules and proposals. Each works without it.

import { bodyOf } from "./frame.js";

const STARTING_POLL_MS = 1000;
const REMOVAL_MS = 20_000;

/**
 * Revokes or dismisses, and leaves the row in its place, so that a second tap finds the same row.
 * @param {HTMLFormElement} form @param {HTMLButtonElement} button
 */
async function remove(form, button) {
  // Unlike `disabled`, this leaves the keyboard where it is.
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  const body = bodyOf(form);
  const signal = AbortSignal.timeout(REMOVAL_MS);
  const response = await fetch(form.action, { method: "POST", body, signal }).catch(() => null);
  response?.body?.cancel();
  if (!response?.ok) {
    // Sent again in the ordinary way, it leads to the page that says what is wrong.
    form.submit();
    return;
  }
  button.textContent = form.dataset.done ?? "";
  form.closest("li")?.classList.add("removed");
  document.getElementById("news")?.replaceChildren(button.textContent);
}

/** Brings in what a service offers once it has started. */
async function followStarts() {
  while (document.querySelector("#gaps [data-starting]")) {
    await new Promise((wake) => setTimeout(wake, STARTING_POLL_MS));
    if (document.hidden) continue;
    const response = await fetch(location.href).catch(() => null);
    if (!response) continue;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const listing = page.getElementById("listing");
    if (!listing) return;
    if (page.getElementById("gaps")?.isEqualNode(document.getElementById("gaps"))) continue;
    document.getElementById("listing")?.replaceWith(listing);
  }
}

for (const form of document.forms) {
  const button = form.querySelector("button");
  if (!form.dataset.done || !button) continue;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    remove(form, button);
  });
}
followStarts();
