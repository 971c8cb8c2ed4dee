// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Where the cards are on the page.
//
// No update moves a pending card that is in view. A new one joins after the last that is pending.
// A decided one keeps its size until it can shrink without moving one, and whatever has just
// appeared, changed or moved takes no decision for a moment.

/** A tap in this time was meant for what was there before. */
const ARRIVAL_MS = 1000;
/** How long the page must have been left alone before a card shrinks. */
const REST_MS = 700;

export const list = document.getElementById("cards");

/** @type {WeakMap<HTMLElement, number>} */
const arrivalTimers = new WeakMap();
let touchedAt = Number.NEGATIVE_INFINITY;
let isPressed = false;

export function allCards() {
  return [...(list?.querySelectorAll("article") ?? [])];
}

/** @param {HTMLElement} card */
export function isPending(card) {
  return card.dataset.status === "pending";
}

/** @param {HTMLElement} card */
export function add(card) {
  const last = allCards().findLast(isPending);
  shifting(() => (last ? last.after(card) : list?.prepend(card)));
  holdOff(card);
  if (!last && isAtRest() && card.getBoundingClientRect().top < 0) card.scrollIntoView();
}

/**
 * Makes a change to `card` that leaves its height alone.
 * @param {HTMLElement} card @param {() => void} change
 */
export function changeInPlace(card, change) {
  const status = card.dataset.status;
  if (card.matches(".small")) card.style.height = `${card.getBoundingClientRect().height}px`;
  change();
  if (card.dataset.status !== status) holdOff(card);
}

/** Gives each decided card its own small size, where that moves no pending card that is in view. */
export function shrinkDecided() {
  if (!isAtRest()) return;
  for (const card of allCards()) {
    if (!isPending(card) && (card.style.height || !card.matches(".small"))) {
      shifting(() => tryToShrink(card));
    }
  }
}

/** @param {HTMLElement} card */
function tryToShrink(card) {
  const watched = allCards().filter((other) => isPending(other) && isInView(other));
  const [tops, scrolled, wasInView] = [watched.map(topOf), scrollY, isInView(card)];
  const [height, wasSmall] = [card.style.height, card.matches(".small")];
  const first = watched[0] ?? (wasInView ? undefined : allCards().find(isInView));
  const firstTop = first && topOf(first);

  card.style.height = "";
  if (!wasSmall) setSmall(card, true);
  if (first && firstTop !== undefined) scrollBy(0, topOf(first) - firstTop);
  else if (wasInView && !wasSmall) card.scrollIntoView({ block: "nearest" });

  if (watched.some((other, index) => Math.abs(topOf(other) - tops[index]) >= 1)) {
    card.style.height = height;
    if (!wasSmall) setSmall(card, false);
    scrollTo(scrollX, scrolled);
  } else if (!wasSmall) {
    holdOff(card);
  }
}

/** @param {HTMLElement} card @param {boolean} isSmall */
function setSmall(card, isSmall) {
  card.classList.toggle("small", isSmall);
  card.querySelector(".call")?.toggleAttribute("open", !isSmall);
}

/**
 * Makes a change, and holds off taps on each card that it moves in view.
 * @param {() => void} change
 */
function shifting(change) {
  const before = new Map(allCards().map((card) => [card, topOf(card)]));
  change();
  for (const [card, top] of before) {
    if (Math.abs(topOf(card) - top) >= 1 && isInView(card)) holdOff(card);
  }
}

/** @param {HTMLElement} card */
function holdOff(card) {
  card.classList.add("arriving");
  clearTimeout(arrivalTimers.get(card));
  const release = () => card.classList.remove("arriving");
  arrivalTimers.set(card, window.setTimeout(release, ARRIVAL_MS));
}

function isAtRest() {
  return !isPressed && performance.now() - touchedAt > REST_MS;
}

/** @param {HTMLElement} card */
function topOf(card) {
  return card.getBoundingClientRect().top;
}

/** @param {HTMLElement} card */
function isInView(card) {
  const { top, bottom } = card.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** @param {Event} event */
function noteTouch(event) {
  touchedAt = performance.now();
  if (event.type.startsWith("pointer")) isPressed = event.type === "pointerdown";
  if (event.type.startsWith("touch")) isPressed = event.type === "touchmove";
}

if (list) {
  const presses = ["pointerdown", "pointerup", "pointercancel", "touchmove", "touchend"];
  for (const type of [...presses, "touchcancel", "keydown", "scroll"]) {
    addEventListener(type, noteTouch, { capture: true, passive: true });
  }
  // The owner has opened or closed something in it, so it must have the room.
  list.addEventListener("click", ({ target }) => {
    const card = /** @type {Element} */ (target).closest("summary")?.closest("article");
    if (card) card.style.height = "";
  });
}
