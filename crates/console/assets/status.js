// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Keeps the page of status current, and restarts a service without leaving it.
//
// Only the texts that have changed are replaced, so the focus and a selection stay where they are.

import { bodyOf, pageOf, Refusal, request, say } from "./frame.js";

const POLL_MS = 2000;
/** A second tap within this time restarts nothing. */
const RESTART_PAUSE_MS = 2000;

const board = document.getElementById("board");
/** Counts requests, so that a late answer cannot replace a newer one. */
let asked = 0;

/** Shows the hub's answer. Returns why there is none, or nothing. @param {RequestInit} [options] */
async function load(options) {
  const turn = ++asked;
  const response = await request("/status", options);
  const page = await pageOf(response);
  const current = page.getElementById("board");
  if (current && turn === asked) show(current);
  return current ? "" : new Refusal(response.status, page).message;
}

/** @param {ParentNode} parent @returns {Map<string, HTMLElement>} */
function rowsIn(parent) {
  const rows = [...parent.querySelectorAll("li")];
  return new Map(rows.map((row) => [row.dataset.service ?? "", row]));
}

/** @param {HTMLElement} current The hub's present copy of the board. */
function show(current) {
  const list = board?.querySelector("ul");
  if (!board || !list) return;
  const [shown, rows] = [rowsIn(board), rowsIn(current)];
  for (const [slug, row] of shown) if (!rows.has(slug)) row.remove();
  const news = [];
  /** @type {HTMLElement | undefined} */
  let previous;
  for (const [slug, row] of rows) {
    const known = shown.get(slug);
    const health = row.querySelector(".tag")?.textContent;
    if (known?.querySelector(".tag")?.textContent !== health) news.push(`${slug} is ${health}`);
    if (known) update(known, row);
    else if (previous) previous.after(row);
    else list.prepend(row);
    previous = known ?? row;
  }
  update(board, current);
  if (news.length > 0) say("changes", news.join(". "));
}

/** Copies the children of `current` that can change. @param {Element} shown @param {Element} current */
function update(shown, current) {
  for (const part of current.querySelectorAll(":scope > [data-part]")) {
    const old = shown.querySelector(`:scope > [data-part="${part.getAttribute("data-part")}"]`);
    if (old && old.innerHTML !== part.innerHTML) old.replaceChildren(...part.childNodes);
  }
}

/** @param {SubmitEvent} event */
async function restart(event) {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const row = form.closest("li");
  const said = row?.querySelector("output");
  // A disabled button would lose the focus.
  if (!row || !said || row.classList.contains("sending")) return;
  row.classList.add("sending");
  const problem = await load({ method: "POST", body: bodyOf(form) }).catch(
    () => "The hub did not answer, so the service may not have been restarted.",
  );
  said.textContent = problem || `Told to restart at ${new Date().toLocaleTimeString()}`;
  said.classList.toggle("error", problem !== "");
  setTimeout(() => row.classList.remove("sending"), RESTART_PAUSE_MS);
}

/** An "up" that could not be confirmed must not look like one that was. */
async function refresh() {
  const isCurrent = (await load().catch(() => "no answer")) === "";
  board?.classList.toggle("stale", !isCurrent);
}

async function follow() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    if (!document.hidden) await refresh();
  }
}

board?.addEventListener("submit", restart);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
follow();
