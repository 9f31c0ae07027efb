// One cascade: how it grew, where it is heading, and who spread it.

import { ApiError, cascadePath, get } from "./api.js";
import { chart } from "./chart.js";
import { h, patch } from "./dom.js";
import { UNKNOWN, chance, count, duration, percent, plural, range, when } from "./format.js";
import { live } from "./live.js";
import {
  authorLink,
  badge,
  badges,
  bar,
  byline,
  card,
  empty,
  field,
  meaning,
  postLink,
  stat,
  stateOf,
  table,
} from "./parts.js";

export function cascadeView(params, signal) {
  const id = params.get("id") ?? "";
  const title = h("h1", { tabindex: -1 }, h("bdi", id));
  const [summary, curves, ahead, amplifiers] = [h("div.summary"), h("div.stack"), h("div"), h("div")];
  const odds = chanceOfPassing(id, signal);
  const panels = h(
    "div.columns.even",
    curves,
    h(
      "aside",
      card("What to expect", null, ahead),
      odds.element,
      card("Largest amplifiers", null, amplifiers),
    ),
  );

  async function loadRow(round) {
    const [row] = (await get("cascades", { id }, round)).cascades.filter((each) => each.id === id);
    panels.hidden = !row;
    if (row) return row;
    patch(title, h("bdi", id));
    throw new ApiError(404, "this cascade was never seen, was deleted, or has expired");
  }

  live(summary, signal, 3, loadRow, (row) => {
    patch(title, h("bdi", row.text || id));
    patch(ahead, expectations(row));
    odds.suggest(row.final_size);
    return overview(row);
  });

  let history;
  const drawCurves = () => charts(history, Math.max(curves.clientWidth - 34, 240));
  const loadHistory = (round) => get(cascadePath(id, "history"), {}, round);
  live(curves, signal, 5, loadHistory, (answer) => ((history = answer.history), drawCurves()));
  addEventListener("resize", () => history && patch(curves, drawCurves()), { signal });
  live(amplifiers, signal, 15, (round) => get(cascadePath(id, "amplifiers"), {}, round), amplifierTable);

  return [h("a.back", { href: "#/" }, "Trending"), h("div.heading", title), summary, panels];
}

// Waiting will not give a partial cascade a range.
const uncalibrated = ({ partial }) =>
  partial ? "for a partial cascade" : "until enough posts like it have finished";

function overview(row) {
  const interval = range(row) ? `80% range ${range(row)}` : `No range ${uncalibrated(row)}`;
  return [
    byline(
      row.author && authorLink(row.author),
      `${duration(row.age)} old`,
      postLink(row.link),
      h("code", h("bdi", row.id)),
    ),
    row.partial &&
      h(
        "p.notice.warning",
        h("strong", "Partial."),
        ` ${meaning("partial")} It showed ${plural(row.seen, "repost")}.`,
      ),
    h(
      "dl.stats",
      stat("Observed", count(row.observed), `reposts at ${when(row.as_of)}`),
      stat("Forecast", count(row.final_size), row.state === "finished" ? "Final" : interval),
      stat("Pace", count(row.reposts_per_hour), "reposts an hour"),
      stat("State", [badges(row), row.simulated && badge("simulated")], meaning(stateOf(row))),
    ),
  ];
}

function expectations(row) {
  const rows = [
    ...row.ahead.map((each) => ({ ...each, name: `In ${duration(each.seconds)}` })),
    { name: "In the end", size: row.final_size, low: row.low, high: row.high },
  ];
  const columns = [
    ["When", "", (each) => each.name],
    ["Reposts", "number", (each) => h("b", count(each.size))],
    ["80% range", "number", (each) => range(each) ?? UNKNOWN],
  ];
  return [table("What to expect", columns, rows), h("p.footnote", `From the “${row.model}” model.`)];
}

function charts(history, width) {
  const now = history.at(-1);
  const observed = {
    name: "Observed",
    style: "observed",
    points: history.map((each) => ({ age: each.age, size: each.observed })),
  };
  const steps =
    now.state === "finished" ? [] : now.ahead.map((each) => ({ ...each, age: now.age + each.seconds }));
  const start = { age: now.age, size: now.observed, low: now.observed, high: now.observed };
  const expected = steps.length
    ? [{ name: "Expected", style: "ahead", dots: true, points: [start, ...steps] }]
    : [];
  const forecast = {
    name: "Forecast",
    style: "forecast",
    points: history.map((each) => ({ ...each, size: each.final_size })),
  };
  const columns = [
    ["Age", "", (each) => duration(each.age)],
    ["Observed", "number", (each) => count(each.observed)],
    ["Forecast", "number", (each) => count(each.final_size)],
    ["80% range", "number", (each) => range(each) ?? UNKNOWN],
  ];
  return [
    card(
      "Reposts so far, and ahead",
      null,
      chart(
        `${plural(now.observed, "repost")} in ${duration(now.age)}`,
        width,
        [observed, ...expected],
        now.age,
      ),
    ),
    card(
      "The forecast over time",
      null,
      chart(`The final size as forecast at each age. It is now ${count(now.final_size)}`, width, [
        forecast,
        observed,
      ]),
      h("details.figures", h("summary", "Show the figures"), table("History", columns, history)),
    ),
  ];
}

function chanceOfPassing(id, signal) {
  const size = h("input", { type: "number", min: 0, step: 1, inputmode: "numeric" });
  const verdict = h("div.verdict");
  let suggested = false;

  async function load(round) {
    const above = size.validity.valid ? size.value : "";
    return { above, forecast: above && (await get(cascadePath(id, "forecast"), { above }, round)) };
  }

  size.oninput = live(verdict, signal, 5, load, ({ above, forecast }) => {
    if (!forecast) return h("p.muted", "Enter a whole number.");
    if (forecast.observed > Number(above)) return h("p", h("b", "Already passed"));
    if (forecast.probability_above == null) return h("p.muted", `Not known ${uncalibrated(forecast)}.`);
    return h(
      "p",
      h("b", chance(forecast.probability_above)),
      ` chance of more than ${plural(Number(above), "repost")}`,
    );
  });

  /** Start with the round number above the forecast. */
  function suggest(expected) {
    if (suggested || size.value) return;
    suggested = true;
    const power = 10 ** Math.floor(Math.log10(Math.max(expected, 5)));
    size.value = [2, 5, 10].map((each) => each * power).find((each) => each > Math.max(expected, 5));
    size.oninput();
  }

  return {
    suggest,
    element: card("Chance of passing a size", null, h("div.odds", field("Reposts", size), verdict)),
  };
}

function amplifierTable({ amplifiers, ranked_by, total }) {
  if (!total) return empty("Nobody has reposted it yet.");
  const byFollowers = ranked_by === "followers";
  const largest = amplifiers[0].followers || 1;
  const columns = [
    [
      "User",
      "name",
      ({ user }) => (user === null ? h("span.muted", "Name expired") : h("bdi", { title: user }, user)),
    ],
    byFollowers && ["Followers", "gauge", (each) => bar(each.followers / largest, count(each.followers))],
    ["After", "number", (each) => duration(each.age)],
  ];
  const share = amplifiers.reduce((sum, each) => sum + each.share, 0);
  const note = byFollowers
    ? `These ${amplifiers.length} of ${plural(total, "reposter")} have ${percent(share)} of their known followers.`
    : "This stream has no follower counts, so these are the earliest reposters.";
  return [table("Largest amplifiers", columns.filter(Boolean), amplifiers), h("p.footnote", note)];
}
