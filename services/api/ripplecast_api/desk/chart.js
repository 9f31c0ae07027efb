// Draws sparklines, and charts of size against age.

import { h, svg } from "./dom.js";
import { compact, count, duration, range } from "./format.js";

const HEIGHT = 270;
const MARGIN = { top: 22, right: 18, bottom: 28, left: 46 };
const AGE_TICKS = [0, 10, 60, 600, 3600, 21600, 86400, 259200, 604800, 2592000];
const TICK_ROOM = 44;

const path = (points) => `M${points.map((point) => point.map((value) => value.toFixed(1))).join("L")}`;

export function sparkline(counts) {
  const [width, height] = [96, 30];
  const top = Math.max(...counts, 1);
  const points = counts.map((value, place) => [
    3 + ((width - 6) * place) / (counts.length - 1),
    height - 3 - ((height - 6) * value) / top,
  ]);
  const [x, y] = points.at(-1);
  const recent = counts.at(-1) - counts[counts.length / 2];
  const label = `${count(recent)} of the ${count(counts.at(-1))} reposts seen came in the latter half of its life`;
  return svg(
    "svg.sparkline.observed",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    svg("path.area", { d: path([...points, [x, height - 3]]) }),
    svg("path.line", { d: path(points) }),
    svg("circle", { cx: x, cy: y, r: 2.5 }),
  );
}

/** Each of `series` is {name, style, dots, points: [{age, size, low, high}]}. */
export function chart(label, width, series, now) {
  const points = series.flatMap((each) => each.points);
  const oldest = Math.max(...points.map((point) => point.age), 60);
  const sizes = sizeTicks(Math.max(...points.map((point) => Math.max(point.size, point.high ?? 0)), 4));
  // Most happens early, so ages are on a logarithmic scale.
  const x = (age) =>
    MARGIN.left + ((width - MARGIN.left - MARGIN.right) * Math.log1p(age / 60)) / Math.log1p(oldest / 60);
  const y = (size) => HEIGHT - MARGIN.bottom - ((HEIGHT - MARGIN.top - MARGIN.bottom) * size) / sizes.at(-1);
  const banded = series.some((each) => each.points.some((point) => point.high > point.low));
  return h(
    "figure",
    svg(
      "svg.chart",
      { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
      sizes.map((size) => [
        svg("path.grid", {
          d: path([
            [x(0), y(size)],
            [x(oldest), y(size)],
          ]),
        }),
        svg("text.size", { x: x(0) - 8, y: y(size) + 4 }, compact(size)),
      ]),
      ageTicks(oldest, x).map((age) =>
        svg("text", { x: x(age), y: HEIGHT - 8 }, age ? duration(age) : "posted"),
      ),
      now != null && [
        svg("path.now", {
          d: path([
            [x(now), y(0)],
            [x(now), MARGIN.top - 4],
          ]),
        }),
        svg("text", { x: x(now), y: MARGIN.top - 9 }, "now"),
      ],
      series.map((each) => plot(each, x, y)),
    ),
    h(
      "figcaption",
      series.map(({ name, style }) => h(`span.key.${style}`, name)),
      banded && h("span.key.band", "80% range"),
      h("span.scale", "Age, on a log scale"),
    ),
  );
}

function plot({ name, style, dots, points }, x, y) {
  const edge = (side, some) => some.map((point) => [x(point.age), y(point[side])]);
  // The band breaks where there is no range, rather than invent one.
  const bands = [[]];
  for (const point of points) point.low == null ? bands.push([]) : bands.at(-1).push(point);
  const describe = (point) =>
    `${name} at ${duration(point.age)}: ${count(point.size)}${point.high > point.low ? ` (${range(point)})` : ""}`;
  return svg(
    `g.${style}`,
    bands.map(
      (band) =>
        band.length > 1 &&
        svg("path.area", { d: path([...edge("high", band), ...edge("low", band).reverse()]) }),
    ),
    svg("path.line", { d: path(edge("size", points)) }),
    points.map((point) =>
      svg(
        "circle",
        { class: dots ? null : "quiet", cx: x(point.age), cy: y(point.size), r: 3.5 },
        svg("title", describe(point)),
      ),
    ),
  );
}

function sizeTicks(largest) {
  const power = 10 ** Math.floor(Math.log10(largest / 4));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => largest / each <= 5);
  return Array.from({ length: Math.ceil(largest / step) + 1 }, (_, place) => place * step);
}

function ageTicks(oldest, x) {
  const ticks = [];
  for (const age of AGE_TICKS) {
    if (age <= oldest && (!ticks.length || x(age) - x(ticks.at(-1)) >= TICK_ROOM)) ticks.push(age);
  }
  return ticks;
}
