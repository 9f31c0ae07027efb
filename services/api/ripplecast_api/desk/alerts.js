// The alerts that have fired, newest first.

import { arrivals } from "./alert-feed.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { count, dayAndTime, duration, plural, secondsBetween, when } from "./format.js";
import { live } from "./live.js";
import { pager } from "./paging.js";
import { authorLink, badge, byline, card, cascadeLink, empty, heading, postLink } from "./parts.js";
import { condition, rulePanels } from "./rules.js";
import { steadyOrder } from "./steady.js";

// A burst of alerts is fetched once.
const GATHER_MS = 300;
// An alert from an archive or a backlog must not pass for news.
const LATE_SECONDS = 300;

export function alertsView(_, signal) {
  const turned = () => (fired.order.release(), fired.refresh());
  const pages = pager("alerts", 20, turned, "before");
  const draw = (alert) =>
    entry(alert, [alert.forecast.author && authorLink(alert.forecast.author), postLink(alert.link)]);
  const fired = alertList(signal, (round) => pages.load({}, round), draw, pages.showing);
  const rules = h("aside", { tabindex: -1 }, rulePanels(signal));
  const jump = h("button.jump", { type: "button", onclick: () => rules.focus() }, "Go to rules");
  return [
    h("div.title", heading("Alerts", "A rule fires once for each post that meets it."), jump),
    h("div.columns.even", card("Fired", fired.order.button, fired.list, pages.element), rules),
  ];
}

export function alertsGlance(signal) {
  const fired = alertList(
    signal,
    (round) => get("alerts", { limit: 3 }, round),
    (alert) => entry(alert, []),
  );
  return card("Latest alerts", h("a", { href: "#/alerts" }, "Alerts and rules"), fired.list);
}

function alertList(signal, load, draw, showing) {
  const list = h("div");
  const order = steadyOrder(
    list,
    (alert) => alert.id,
    () => refresh(),
    "Show the latest",
  );
  const refresh = live(list, signal, 15, load, (page) => {
    const { rows, moved } = order.arrange(page.alerts);
    if (!moved) showing?.(page);
    return rows.length
      ? h("ol.entries", rows.map(draw))
      : empty("No alert has fired. Rules say when one should.");
  });
  let gathering;
  const gather = () => (gathering ??= setTimeout(() => ((gathering = null), refresh()), GATHER_MS));
  arrivals.addEventListener("alert", gather, { signal });
  return { list, order, refresh };
}

function entry(alert, more) {
  const { id, text, author, observed, final_size, age, as_of, partial } = alert.forecast;
  return h(
    "li",
    { "data-key": alert.id },
    h(
      "p.cause",
      h("bdi", alert.rule_name || condition({ ...alert, author })),
      h("time", when(alert.fired_at)),
    ),
    cascadeLink(id, text),
    byline(
      `${plural(observed, "repost")} in ${duration(age)}, heading for ${count(final_size)}`,
      secondsBetween(as_of, alert.fired_at) > LATE_SECONDS && `as of ${dayAndTime(as_of)}`,
      partial && badge("partial"),
      ...more,
    ),
  );
}
