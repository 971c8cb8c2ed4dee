// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Keeps the console's pages current. Every page works without it.
//
// No update moves a card: new ones join at the end, and decided ones keep their place and size
// until the owner clears them.

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 5000;
const REQUEST_MS = 20_000;
/** A card that has just appeared takes no decision: the tap was meant for what was there before. */
const ARRIVAL_MS = 1000;
const CARDS_AT_ONCE = 50;
const UNREACHABLE = "The hub does not answer. Trying again…";

const list = document.getElementById("cards");
const title = document.title;

/** @param {string} id @param {string} text */
function say(id, text) {
  const element = document.getElementById(id);
  if (element && element.textContent !== text) element.textContent = text;
}

/** @param {string} path @param {RequestInit} [options] */
async function request(path, options) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(REQUEST_MS) });
  if (response.status === 401) location.reload();
  return response;
}

/** @param {Response} response */
async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {ParentNode | null} parent @returns {Map<string, HTMLElement>} */
function cardsIn(parent) {
  const cards = parent?.querySelectorAll("article") ?? [];
  return new Map([...cards].map((card) => [card.dataset.id ?? "", card]));
}

/** @param {HTMLElement} card */
function add(card) {
  card.classList.add("arriving");
  list?.append(card);
  setTimeout(() => card.classList.remove("arriving"), ARRIVAL_MS);
  say("news", `New: ${card.querySelector("header p")?.textContent}`);
}

/**
 * Shows the verdict of `current`, the hub's present copy of the card, if it has one.
 * @param {HTMLElement} card @param {HTMLElement | undefined} current
 */
function settle(card, current) {
  const status = current?.dataset.status ?? "expired";
  if (status === "pending") return;
  // The buttons are about to be hidden, which would send the keyboard back to the top.
  if (card.querySelector("form:focus-within")) card.focus({ preventScroll: true });
  card.dataset.status = status;
  const shown = current?.querySelector(".verdict");
  const verdict = shown?.textContent ?? "Expired";
  card.querySelector(".verdict")?.replaceChildren(...(shown?.childNodes ?? [verdict]));
  document.getElementById("tidy")?.classList.add("useful");
  say("news", `${verdict}: ${card.querySelector("h2")?.textContent}`);
}

async function refresh() {
  /** @type {string[]} */
  const pending = await (await request("/live/pending")).json();
  say("waiting", pending.length ? String(pending.length) : "");
  document.title = pending.length ? `(${pending.length}) ${title}` : title;

  const shown = cardsIn(list);
  const gone = [...shown.keys()].filter(
    (id) => shown.get(id)?.dataset.status === "pending" && !pending.includes(id),
  );
  const arrived = list?.hasAttribute("data-inbox") ? pending.filter((id) => !shown.has(id)) : [];
  const ids = [...gone, ...arrived].slice(0, CARDS_AT_ONCE);
  if (ids.length === 0) return;
  const response = await request(`/live/cards?ids=${ids.join(",")}`);
  if (!response.ok) throw new Error(response.statusText);
  const cards = cardsIn(await pageOf(response));
  for (const id of ids) {
    const [card, current] = [shown.get(id), cards.get(id)];
    if (card) settle(card, current);
    else if (current) add(current);
  }
}

/** @param {SubmitEvent} event */
async function decide(event) {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const card = form.closest("article");
  if (!card || card.matches(".arriving, .sending")) return;
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, event.submitter)) body.append(name, String(value));
  card.classList.add("sending");
  say("trouble", "");
  try {
    const response = await request(form.action, { method: "POST", body });
    const page = await pageOf(response);
    if (response.ok) settle(card, cardsIn(page).get(card.dataset.id ?? ""));
    else say("trouble", page.getElementById("problem")?.textContent ?? response.statusText);
  } catch {
    say("trouble", "The hub did not answer, so your decision may not have arrived.");
  }
  card.classList.remove("sending");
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
    try {
      await refresh();
      if (document.getElementById("trouble")?.textContent === UNREACHABLE) say("trouble", "");
    } catch {
      say("trouble", UNREACHABLE);
    }
  }
}

/**
 * A strict cookie is withheld when a link on another site is followed, so the form may be shown to
 * an owner who is signed in. A request from this page carries it.
 * @param {HTMLElement} form
 */
async function resumeSession(form) {
  document.getElementById("unencrypted")?.toggleAttribute("hidden", isSecureContext);
  if ((await fetch("/live/pending")).ok) location.replace(form.dataset.next ?? "/");
}

const signIn = document.getElementById("sign-in");
if (signIn) resumeSession(signIn);
if (document.getElementById("waiting")) follow();
list?.addEventListener("submit", decide);
