// Steps through a paged route, and saves all of it as CSV.

import { get, request, withQuery } from "./api.js";
import { h } from "./dom.js";

/** `turned` is called when the reader wants another page. */
export function pager(path, limit, turned, cursorName = "after") {
  let cursors = [];
  let next = null;
  const label = h("span.muted", { role: "status" });
  // A disabled button would drop the keyboard's focus.
  const button = (text, step) =>
    h(
      "button",
      { type: "button", onclick: ({ target }) => target.ariaDisabled === "true" || turn(step) },
      text,
    );
  const previous = button("Previous", () => cursors.pop());
  const following = button("Next", () => cursors.push(next));
  const element = h("nav.pager", { "aria-label": "Pages", hidden: "" }, previous, label, following);

  function turn(step) {
    step();
    show(null);
    turned();
  }

  function show(cursor, note = "") {
    next = cursor;
    const text = `Page ${cursors.length + 1}${note}`;
    if (label.textContent !== text) label.textContent = text;
    previous.ariaDisabled = String(!cursors.length);
    following.ariaDisabled = String(!next);
    if (next || cursors.length) element.hidden = false;
  }

  async function load(params, signal) {
    try {
      return await get(path, { ...params, limit, [cursorName]: cursors.at(-1) }, signal);
    } catch (error) {
      if (error.status !== 410) throw error;
      cursors = [];
      return { ...(await load(params, signal)), restarted: true };
    }
  }

  return {
    element,
    load,
    /** Say which answer the reader now sees: the next page follows from that one. */
    showing: (answer) => show(answer.next, answer.restarted ? ", as your place had expired" : ""),
    passed: () => cursors.length * limit,
    reset() {
      cursors = [];
      element.hidden = true;
    },
  };
}

/** A button that saves every page of `path`. A plain link could not send the token. */
export function exporter(path, name, limit, currentParams) {
  const outcome = h("span.problem", { role: "alert" });
  async function save({ target }) {
    if (target.ariaBusy) return;
    target.ariaBusy = "true";
    outcome.textContent = "";
    try {
      const href = URL.createObjectURL(
        await allPages(path, { ...currentParams(), limit, format: "spreadsheet" }),
      );
      h("a", { href, download: `${name}.csv` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    } catch (error) {
      outcome.textContent = `Nothing was saved: ${error.message}. `;
    }
    target.ariaBusy = null;
  }
  return h("span.export", outcome, h("button", { type: "button", onclick: save }, "Export CSV"));
}

async function allPages(path, params) {
  const parts = [];
  let after = null;
  do {
    const response = await request(withQuery(path, { ...params, after }));
    const bytes = new Uint8Array(await response.arrayBuffer());
    const headerEnd = bytes.indexOf("\n".charCodeAt(0)) + 1;
    parts.push(after ? bytes.subarray(headerEnd) : bytes);
    after = response.headers.get("Next-Cursor");
  } while (after);
  return new Blob(parts, { type: "text/csv" });
}
