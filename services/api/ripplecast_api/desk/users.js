// The users who are likeliest to react in the window that is now open.

import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { chance, dayAndTime, plural } from "./format.js";
import { live } from "./live.js";
import { exporter, pager } from "./paging.js";
import { bar, card, empty, field, heading, select, table } from "./parts.js";

const PATH = "predict/users";
const NAME = ["User", "name", ({ user }) => h("bdi", { title: user }, user)];
const chanceColumn = (threshold) => [
  "Chance",
  "gauge",
  (each) => bar(each.probability, chance(each.probability), threshold),
];
const keyed = ({ user }) => ({ "data-key": user });

export function usersView(_, signal) {
  const list = h("div");
  const models = select("model", [["", "The best lately"]]);
  const user = h("input", {
    type: "search",
    placeholder: "Exact id",
    autocomplete: "off",
    autocapitalize: "off",
  });
  const values = () => ({ model: models.value, user: user.value.trim() });
  const pages = pager(PATH, 25, () => refresh());
  const form = h(
    "form.filters",
    { onsubmit: (event) => event.preventDefault() },
    h("div.fields", field("User", user), field("Model", models)),
  );
  form.oninput = () => (pages.reset(), refresh());

  const load = (round) => Promise.all([pages.load(values(), round), get("status", {}, round)]);
  const refresh = live(list, signal, 15, load, ([answer, status]) => {
    const names = new Set([...status.models.users, models.value].filter(Boolean));
    patch(
      models,
      h("option", { value: "" }, "The best lately"),
      [...names].map((name) => h("option", { "data-key": name }, name)),
    );
    pages.showing(answer);
    if (!answer.users.length) return nobody(answer);
    const columns = [
      ["#", "rank", (_, place) => pages.passed() + place + 1],
      NAME,
      chanceColumn(answer.threshold),
      ["Will react", "number", (each) => (each.will_react ? "Yes" : "No")],
    ];
    const period = `${dayAndTime(answer.window_start)} to ${dayAndTime(answer.window_end)}`;
    return [
      h(
        "div.caption",
        h(
          "p.scope",
          `${period}. ${plural(answer.total, "user")}, by ${answer.model} from ${plural(answer.windows, "window")}.`,
        ),
      ),
      table("Users", columns, answer.users, keyed),
      h("p.footnote", "The tick is the chance at which the model says yes. ", answer.detail),
    ];
  });

  return [
    h(
      "div.title.narrow",
      heading("Users", "Who is likeliest to repost, reply, quote or mention next."),
      exporter(PATH, "users", 100000, values),
    ),
    h("section.card.narrow", { "aria-label": "Users" }, form, list, pages.element),
  ];
}

export function usersGlance(signal) {
  const list = h("div");
  live(
    list,
    signal,
    15,
    (round) => get(PATH, { limit: 5 }, round),
    (answer) => {
      if (!answer.users.length) return nobody(answer);
      return [
        table("Likeliest to react", [NAME, chanceColumn()], answer.users, keyed),
        h("p.footnote", `By ${dayAndTime(answer.window_end)}, of ${plural(answer.total, "user")}.`),
      ];
    },
  );
  return card("Likeliest to react", h("a", { href: "#/users" }, "All users"), list);
}

function nobody({ unknown_users, ready_at, window_start, detail }) {
  if (window_start)
    return empty(
      unknown_users.length ? "The model does not know this user." : "Nobody has been active lately.",
    );
  return empty(
    ready_at
      ? `The first prediction comes when the stream reaches ${dayAndTime(ready_at)}.`
      : `No prediction yet: ${detail}.`,
  );
}
