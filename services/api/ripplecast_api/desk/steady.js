// Keeps a live list from moving under its reader.

import { h } from "./dom.js";

// A page that was left scrolled, or with the pointer parked on it, must not stay frozen.
const IDLE_MS = 60000;
// A row may have gone because its post was deleted, or its author erased.
const GONE_MS = 30000;
let stirredAt = 0;
for (const type of ["pointermove", "pointerdown", "keydown", "scroll"]) {
  addEventListener(type, () => (stirredAt = Date.now()), { passive: true });
}

/** While the reader is in `area`, rows keep their places, and `button` offers the new order. */
export function steadyOrder(area, keyOf, refresh, offer) {
  let shown = [];
  const release = () => (shown = []);
  const button = h("button.link.reorder", { type: "button", onclick: () => (release(), refresh()) }, offer);

  function reading() {
    if (area.querySelector(":focus-visible")) return true;
    if (Date.now() - stirredAt > IDLE_MS) return false;
    const { top, bottom } = area.getBoundingClientRect();
    // A touch screen leaves :hover on whatever was last tapped.
    const pointed = matchMedia("(hover: hover)").matches && area.matches(":hover");
    return pointed || (top < 0 && bottom > 0);
  }

  /** `fresh` in the order to show. A held row that is not among them is marked `gone`, and goes before long. */
  function arrange(fresh) {
    const byKey = new Map(fresh.map((row) => [keyOf(row), row]));
    const held = shown.length > 0 && reading();
    const kept = (held ? shown : [])
      .map((row) => byKey.get(keyOf(row)) ?? { gone: Date.now(), ...row })
      .filter((row) => !row.gone || Date.now() - row.gone < GONE_MS);
    shown = kept.length ? kept : fresh;
    const moved =
      shown.length !== fresh.length || shown.some((row, place) => keyOf(row) !== keyOf(fresh[place]));
    button.classList.toggle("offered", moved);
    return { rows: shown, moved };
  }

  return { arrange, release, button };
}
