// The ranking's search form. Its fields are named as the API's parameters, and kept in the address.

import { withQuery } from "./api.js";
import { h } from "./dom.js";
import { field, select } from "./parts.js";

const TYPING_MS = 250;
const SORTS = [
  ["remaining", "Most to come"],
  ["final_size", "Biggest"],
  ["rate", "Fastest now"],
];
const AGES = [
  ["", "Any time"],
  ["15m", "Last 15 min"],
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["24h", "Last 24 hours"],
];

export function filters(params, changed) {
  const input = (name, attributes) =>
    h("input", { name, value: params.get(name), autocomplete: "off", ...attributes });
  const size = (name) =>
    input(name, { type: "number", min: 0, step: "any", inputmode: "numeric", placeholder: "Any size" });
  const sort = SORTS.find(([value]) => value === params.get("sort")) ?? SORTS[0];
  const radio = (each) =>
    h("input", { type: "radio", name: "sort", value: each[0], checked: each === sort && "" });
  const narrowed = ["author", "max_age", "min_size", "max_size"].some((name) => params.get(name));
  const search = {
    type: "search",
    maxlength: 500,
    placeholder: "Search text, author or id",
    "aria-label": "Search",
  };
  const form = h(
    "form.filters",
    { role: "search" },
    input("q", { ...search, "aria-keyshortcuts": "/" }),
    h(
      "fieldset.segments",
      { "aria-label": "Sort" },
      SORTS.map((each) => h("label", radio(each), each[1])),
    ),
    h(
      "details",
      { open: (narrowed || matchMedia("(min-width: 45rem)").matches) && "" },
      h("summary", "Filters"),
      h(
        "div.fields",
        field("Author", input("author", { placeholder: "Exact id", autocapitalize: "off" })),
        field("Posted", select("max_age", AGES, params.get("max_age"))),
        field("Forecast at least", size("min_size")),
        field("Forecast at most", size("max_size")),
      ),
    ),
  );

  const read = () => Object.fromEntries(new FormData(form));
  let applied = read();
  let timer;
  function apply() {
    clearTimeout(timer);
    if (!form.isConnected || !form.reportValidity()) return;
    applied = read();
    history.replaceState(null, "", withQuery("#/", applied));
    changed();
  }
  form.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_MS);
  };
  form.onkeydown = ({ key }) => void (key === "Enter" && apply());
  form.onsubmit = (event) => event.preventDefault();
  return { form, values: () => applied };
}
