// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Keeps the cards of approvals current, and sends decisions without leaving the page.

import { add, allCards, changeInPlace, isPending, list, shrinkDecided } from "./cards.js";
import {
  bodyOf,
  clearBanner,
  dropBanner,
  get,
  pageOf,
  Refusal,
  request,
  say,
  showBanner,
} from "./frame.js";

const CARDS_AT_ONCE = 50;
const STANDINGS_AT_ONCE = 200;
const UNCONFIRMED =
  "The hub did not confirm your decision. If the card is unchanged, decide again.";

/** Rises with each decision, so that an answer from before it is not shown after it. */
let decisions = 0;

/** Whether the owner may be about to decide something here. */
export function hasOpenCards() {
  return allCards().some((card) => isPending(card) || card.dataset.status === "approved");
}

/** Adds the `pending` approvals that are new, and updates the others. @param {string[]} pending */
export async function followCards(pending) {
  if (!list) return;
  const mayChange = allCards().filter((card) => !card.querySelector(".verdict[data-final]"));
  const cards = mayChange.slice(0, STANDINGS_AT_ONCE);
  if (cards.length > 0) {
    const asked = decisions;
    const ids = cards.map((card) => card.dataset.id).join(",");
    const page = await pageOf(await get(`/live/standings?ids=${ids}`));
    if (asked === decisions) for (const card of cards) update(card, page);
  }
  shrinkDecided();

  const isNew = (/** @type {string} */ id) => !document.getElementById(`approval-${id}`);
  const arrived = list.hasAttribute("data-inbox") ? pending.filter(isNew) : [];
  if (arrived.length === 0) return;
  const ids = arrived.slice(0, CARDS_AT_ONCE).join(",");
  const page = await pageOf(await get(`/live/cards?ids=${ids}`));
  for (const card of page.querySelectorAll("article")) {
    add(card);
    say("news", `New: ${card.querySelector("header p")?.textContent}`);
  }
}

/**
 * Shows where the card stands according to `page`.
 * @param {HTMLElement} card @param {Document} page
 */
function update(card, page) {
  const shown = card.querySelector(".verdict");
  /** @type {HTMLElement} */
  const current = page.querySelector(`.verdict[data-id="${card.dataset.id}"]`) ?? gone();
  if (shown?.isEqualNode(current)) return;
  const status = current.dataset.status;
  if (status !== card.dataset.status) {
    // The buttons are about to be hidden, which would send the keyboard back to the top.
    if (card.querySelector("form:focus-within")) card.focus({ preventScroll: true });
    clearBanner(card.id);
    // Only the page of one approval has these, so no other card moves.
    for (const notice of document.querySelectorAll(".notice")) notice.remove();
    card.querySelector("[data-chosen]")?.removeAttribute("data-chosen");
    document.getElementById("tidy")?.classList.add("useful");
  }
  const label = (current.querySelector("strong") ?? current).textContent;
  if (status !== "pending" && label !== shown?.querySelector("strong")?.textContent) {
    say("news", `${label}: ${card.querySelector("h2")?.textContent}`);
  }
  changeInPlace(card, () => {
    card.dataset.status = status;
    shown?.replaceWith(current);
  });
}

function gone() {
  const verdict = Object.assign(document.createElement("p"), { className: "verdict" });
  Object.assign(verdict.dataset, { status: "expired", final: "" });
  verdict.textContent = "Can no longer run: it is too old, or its account or service was deleted.";
  return verdict;
}

/** @param {SubmitEvent} event */
async function decide(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.hasAttribute("data-leaves")) return form.removeAttribute("data-leaves");
  event.preventDefault();
  const card = form.closest("article");
  if (!card || card.matches(".arriving, .sending")) return;
  const body = bodyOf(form, event.submitter);
  card.classList.add("sending");
  dropBanner(card.id);
  try {
    const response = await request(form.action, { method: "POST", body });
    const page = await pageOf(response);
    decisions++;
    if (response.status === 401 || response.status === 403) {
      // Sent by the browser itself, it leads to the sign-in form and back, with the choice kept.
      form.setAttribute("data-leaves", "");
      form.requestSubmit(event.submitter);
    } else {
      if (!response.ok) showBanner(card.id, new Refusal(response.status, page).message);
      if (page.querySelector(".verdict")) update(card, page);
      // A card that is over cannot change again, and so would never clear its banner.
      if (response.status === 409 && !isPending(card)) clearBanner(card.id);
    }
  } catch {
    showBanner(card.id, UNCONFIRMED);
  }
  card.classList.remove("sending");
}

/** Shows the rule as the ticks make it. It cannot be stored before that. @param {Event} event */
async function rewriteRule({ target }) {
  const offer = /** @type {Element} */ (target).closest(".free")?.parentElement;
  const [card, button] = [offer?.closest("article"), offer?.querySelector("button")];
  if (!offer || !card || !button) return;
  const ticked = () => {
    const boxes = [...offer.querySelectorAll("input")].filter((box) => box.checked);
    return String(new URLSearchParams(boxes.map((box) => ["free", box.value])));
  };
  const query = ticked();
  button.disabled = true;
  try {
    const page = await pageOf(await get(`/live/rule/${card.dataset.id}?${query}`));
    if (query !== ticked()) return;
    offer.querySelector(".rule")?.replaceChildren(...page.body.childNodes);
    clearBanner(card.id);
  } catch (error) {
    // Without a session the button only leads to the form, and the card is then shown afresh.
    if (!(error instanceof Refusal && error.status === 401)) {
      showBanner(card.id, "The hub did not say what the rule would be. Tick again to retry.");
      return;
    }
  }
  button.disabled = false;
}

list?.addEventListener("submit", decide);
list?.addEventListener("change", rewriteRule);
