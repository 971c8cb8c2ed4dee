// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// What the pages' scripts share: requests to the hub, and the banners that say what went wrong.

const REQUEST_MS = 20_000;
/** A banner stays for at least this long, however soon its cause has gone. */
const READING_MS = 6000;

/** @type {Map<string, {element: HTMLElement, shownAt: number, timer?: number}>} by cause */
const banners = new Map();

/** An answer of the hub's that is not the one that was asked for. Its message is for the owner. */
export class Refusal extends Error {
  /** @param {number} status @param {Document} page */
  constructor(status, page) {
    const otherwise = status === 401 ? "You are not signed in." : "The hub does not answer.";
    super(page.querySelector("#problem, #why")?.textContent ?? otherwise);
    this.status = status;
  }
}

/** @param {string} id @param {string} text */
export function say(id, text) {
  const element = document.getElementById(id);
  if (element && element.textContent !== text) element.textContent = text;
}

/** @param {string} path @param {RequestInit} [options] */
export function request(path, options) {
  return fetch(path, { ...options, signal: AbortSignal.timeout(REQUEST_MS) });
}

/** Throws a {@link Refusal} unless the hub has what is asked for. @param {string} path */
export async function get(path) {
  const response = await request(path);
  if (!response.ok) throw new Refusal(response.status, await pageOf(response));
  return response;
}

/** @param {Response} response */
export async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/**
 * Shows `text` until its `cause` is cleared, or the owner closes it.
 * @param {string} cause @param {string} text @param {{label: string, href: string}} [link]
 */
export function showBanner(cause, text, link) {
  const known = banners.get(cause);
  clearTimeout(known?.timer);
  if (known?.element.firstChild?.textContent === text) {
    known.timer = undefined;
    return;
  }
  known?.element.remove();
  const element = document.createElement("div");
  element.append(create("p", { textContent: text }));
  if (link) {
    const { label: textContent, href } = link;
    element.append(create("a", { className: "button quiet", textContent, href }));
  }
  const close = create("button", { className: "quiet", textContent: "×", ariaLabel: "Close" });
  close.addEventListener("click", () => element.remove());
  element.append(close);
  document.getElementById("trouble")?.append(element);
  banners.set(cause, { element, shownAt: performance.now() });
}

/** Takes the banner of `cause` away, once there has been time to read it. @param {string} cause */
export function clearBanner(cause) {
  const banner = banners.get(cause);
  if (!banner || banner.timer !== undefined) return;
  const left = banner.element.isConnected ? banner.shownAt + READING_MS - performance.now() : 0;
  banner.timer = window.setTimeout(() => dropBanner(cause), left);
}

/** Takes it away at once, because the owner has acted on it. @param {string} cause */
export function dropBanner(cause) {
  clearTimeout(banners.get(cause)?.timer);
  banners.get(cause)?.element.remove();
  banners.delete(cause);
}

/** @param {string} tag @param {object} properties */
function create(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/**
 * What the browser would send for `form`.
 * @param {HTMLFormElement} form @param {HTMLElement | null} [submitter]
 */
export function bodyOf(form, submitter) {
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, submitter)) body.append(name, String(value));
  return body;
}
