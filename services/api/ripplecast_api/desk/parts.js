// The small pieces that several views share.

import { withQuery } from "./api.js";
import { h, svg } from "./dom.js";

const STATES = {
  early: ["Early", "Under a minute old, or under 3 reposts: too soon to judge."],
  growing: ["Growing", "It may gain more reposts, and is expected to level off."],
  supercritical: ["Supercritical", "By SEISMIC’s estimate, each repost brings more than one more."],
  trickling: ["Trickling", "SEISMIC finds it supercritical, but its reposts are too few and far between to tell."],
  finished: ["Finished", "It is past the horizon, so its size is final."],
  partial: ["Partial", "The stream holds only part of this cascade, so its figures are less sure."],
  simulated: ["Simulated", "It comes from the simulator."],
};

export const meaning = (state) => STATES[state][1];
export const badge = (state) => h(`span.badge.${state}`, { title: meaning(state) }, STATES[state][0]);
export const stateOf = ({ state, surging }) => (state === "supercritical" && !surging ? "trickling" : state);
export const badges = (row) => [badge(stateOf(row)), row.partial && badge("partial")];

// <bdi> keeps right-to-left text from reordering what is around it.
export const cascadeLink = (id, text) =>
  h("a.headline", { href: withQuery("#/cascade", { id }) }, h("bdi", text || id));
export const authorLink = (author) =>
  h("a.author", { href: withQuery("#/", { author }), title: `Posts by ${author}` }, h("bdi", author));
export const postLink = (link) =>
  link &&
  h(
    "a.outward",
    { href: link, target: "_blank", rel: "noopener noreferrer" },
    `Open on ${new URL(link).host}`,
  );

export const byline = (...parts) =>
  h(
    "p.byline",
    parts.filter(Boolean).map((part) => h("span", part)),
  );
export const heading = (title, lede) =>
  h("div.heading", h("h1", { tabindex: -1 }, title), h("p.muted", lede));
export const empty = (...text) => h("p.empty", text);

export const card = (title, action, ...body) =>
  h("section.card", { "aria-label": title }, h("header", h("h2", title), action), body);

export const stat = (label, value, note) =>
  h("div.stat", h("dt", label), h("dd", value), note && h("dd.note", note));

export const field = (label, control) => h("label.field", label, control);

export const select = (name, options, chosen) =>
  h(
    "select",
    { name },
    options.map(([value, text]) => h("option", { value, selected: value === chosen && "" }, text)),
  );

/** `columns` are [title, class, a function from a row to its cell]. */
export function table(name, columns, rows, rowAttributes = () => ({})) {
  const cells = (row, place) =>
    columns.map(([title, style, cell]) =>
      h("td", { class: style || null, "data-label": title }, cell(row, place)),
    );
  return h(
    "table",
    { "aria-label": name },
    h(
      "thead",
      h(
        "tr",
        columns.map(([title, style]) => h("th", { scope: "col", class: style || null }, title)),
      ),
    ),
    h(
      "tbody",
      rows.map((row, place) => h("tr", rowAttributes(row), cells(row, place))),
    ),
  );
}

/** A figure beside a bar of `share`, with a tick at `mark` if there is one. */
export function bar(share, text, mark) {
  const along = (value) => `${Math.min(value ?? 0, 1) * 100}%`;
  return h(
    "span.meter",
    svg(
      "svg",
      { "aria-hidden": "true" },
      svg("rect.track", { y: 3, width: "100%", height: 6, rx: 3 }),
      svg("rect.fill", { y: 3, width: along(share), height: 6, rx: 3 }),
      mark != null && svg("rect.mark", { x: along(mark), width: 2, height: 12 }),
    ),
    h("span", text),
  );
}
