// The front page: the live ranking, beside a glance at the other sections.

import { accuracyGlance } from "./accuracy.js";
import { alertsGlance } from "./alerts.js";
import { get } from "./api.js";
import { sparkline } from "./chart.js";
import { h } from "./dom.js";
import { filters } from "./filters.js";
import { count, duration, range, when } from "./format.js";
import { live } from "./live.js";
import { exporter, pager } from "./paging.js";
import { authorLink, badges, byline, cascadeLink, empty, heading, postLink, table } from "./parts.js";
import { steadyOrder } from "./steady.js";
import { usersGlance } from "./users.js";
import { welcome } from "./welcome.js";

const PAGE = 20;

export function trendingView(params, signal) {
  const list = h("div.ranking");
  const scope = h("p.scope");
  const order = steadyOrder(
    list,
    (row) => row.id,
    () => refresh(),
    "Show the new order",
  );
  const pages = pager("cascades", PAGE, async () => {
    order.release();
    await refresh();
    list.scrollIntoView({ block: "nearest" });
  });
  const search = filters(params, () => {
    order.release();
    pages.reset();
    refresh();
  });

  async function load(round) {
    const page = await pages.load({ ...search.values(), sparkline: true }, round);
    const nothing = !page.cascades.length && !page.searched && !pages.passed();
    return { ...page, status: nothing && (await get("status", {}, round)) };
  }

  function draw(page) {
    const { rows, moved } = order.arrange(page.cascades);
    if (!moved) pages.showing(page);
    scope.textContent =
      page.searched ?? (page.cascades.length ? `Forecasts as of ${when(page.cascades[0].as_of)}` : "");
    list.parentNode.classList.toggle("new", page.status?.counts?.events === 0);
    if (!rows.length) return page.status ? welcome(page.status) : empty("No ranked post matches.");
    return table("Ranking", columns(pages.passed()), rows, (row) => ({
      "data-key": row.id,
      class: row.gone && "gone",
    }));
  }

  const refresh = live(list, signal, 3, load, draw);
  return [
    h(
      "div.title",
      heading("Trending", "Posts that are taking off, and how big they will get."),
      exporter("cascades", "cascades", 1000, search.values),
    ),
    h(
      "div.columns",
      h(
        "section.card",
        { "aria-label": "Ranking" },
        search.form,
        h("div.caption", scope, order.button),
        list,
        pages.element,
      ),
      h("aside", alertsGlance(signal), usersGlance(signal), accuracyGlance(signal)),
    ),
  ];
}

const columns = (passed) => [
  ["#", "rank", (_, place) => passed + place + 1],
  [
    "Post",
    "post",
    (row) => [
      cascadeLink(row.id, row.text),
      byline(row.author && authorLink(row.author), `${duration(row.age)} old`, postLink(row.link)),
    ],
  ],
  ["Trend", "trend", (row) => sparkline(row.sparkline)],
  [
    "Observed",
    "number so-far",
    (row) => [h("b", count(row.observed)), h("small", `${count(row.reposts_per_hour)} an hour`)],
  ],
  [
    "Forecast",
    "number expected",
    (row) => [
      h("b", count(row.final_size)),
      h("small", row.state === "finished" ? "final" : (range(row) ?? `no range${row.partial ? "" : " yet"}`)),
    ],
  ],
  ["State", "state", (row) => (row.gone ? h("span.badge", "Left the list") : badges(row))],
];
