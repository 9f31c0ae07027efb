// How right the service has lately been, on outcomes that are now known.

import { get } from "./api.js";
import { h } from "./dom.js";
import { count, dayAndTime, duration, percent, plural } from "./format.js";
import { live } from "./live.js";
import { bar, card, empty, heading, stat, table } from "./parts.js";

const INTENDED_COVERAGE = 0.8;
const NO_CASCADES = "Forecasts are scored once their posts have stopped growing, and none has yet.";
const NO_WINDOWS = "Predictions are scored when their window closes, and none has yet.";

const loadStatus = (round) => get("status", {}, round);
const share = (title, name, mark) => [title, "gauge", (row) => bar(row[name], percent(row[name]), mark)];

export function accuracyView(_, signal) {
  const panels = h("div.stack.narrow");
  live(panels, signal, 10, loadStatus, ({ forecasts, models }) => [
    card(
      "Cascade forecasts",
      null,
      forecasts.by_age.length ? cascadeScores(forecasts) : empty(NO_CASCADES),
      provenance(forecasts),
    ),
    card(
      "User predictions",
      null,
      Object.keys(models.scores).length ? userScores(models) : empty(NO_WINDOWS),
    ),
  ]);
  return [
    h("div.title.narrow", heading("Accuracy", "Recent forecasts, set against what then happened.")),
    panels,
  ];
}

function cascadeScores({ by_age, by_size }) {
  const measures = [
    ["Posts", "number", (row) => count(row.cascades)],
    share("Typical error", "median_ape"),
    share("Inside the range", "interval_coverage", INTENDED_COVERAGE),
    share("Top posts found", "top_coverage"),
  ];
  return [
    table("Accuracy by age", [["Forecast at age", "group", (row) => duration(row.age)], ...measures], by_age),
    table(
      "Accuracy by size",
      [["Reposts by then", "group", (row) => `from\u00a0${count(row.observed)}`], ...measures],
      by_size,
    ),
    h(
      "p.footnote",
      "Typical error is the median miss, as a share of the final size. The range should hold 80% of outcomes. ",
      "Top posts found is the share of the biggest posts that were also forecast to be the biggest.",
    ),
  ];
}

function provenance({ model, trained_at, examples, intervals, floor }) {
  const trained =
    (trained_at ? `, since ${dayAndTime(trained_at)}` : "") +
    (floor ? `, for posts past ${plural(floor, "repost")}` : "");
  const ranges = intervals ? "Ranges are calibrated." : "Ranges are not calibrated yet.";
  return h(
    "p.footnote",
    `In use: the “${model}” model${trained}. The service has ${plural(examples, "finished post")} to learn from. ${ranges}`,
  );
}

function userScores({ scores, default: chosen }) {
  const rows = Object.entries(scores)
    .map(([model, score]) => ({ model, ...score }))
    .sort((a, b) => b.f1 - a.f1);
  const columns = [
    ["Model", "group", ({ model }) => [model, " ", model === chosen && h("span.badge.growing", "In use")]],
    ["Windows", "number", (row) => count(row.windows)],
    share("Precision", "precision"),
    share("Recall", "recall"),
    ["F1", "gauge", (row) => bar(row.f1, row.f1.toFixed(2))],
  ];
  return [
    table("Accuracy of user models", columns, rows),
    h(
      "p.footnote",
      "Precision is the share of those named who did react; recall, the share of those who reacted who were named. F1 balances the two.",
    ),
  ];
}

export function accuracyGlance(signal) {
  const panel = h("div");
  live(panel, signal, 15, loadStatus, ({ forecasts, models }) => {
    const distance = (row) => Math.abs(row.age - 3600);
    const [cascades] = forecasts.by_age.toSorted((a, b) => distance(a) - distance(b));
    const users = models.scores[models.default];
    if (!cascades && !users) return empty("Nothing is old enough to score yet.");
    return h(
      "dl.glance",
      cascades && stat("Typical error", percent(cascades.median_ape), `at ${duration(cascades.age)} old`),
      cascades && stat("In range", percent(cascades.interval_coverage), "aim: 80%"),
      users && stat("Users’ F1", users.f1.toFixed(2), models.default),
    );
  });
  return card("Accuracy lately", h("a", { href: "#/accuracy" }, "Details"), panel);
}
