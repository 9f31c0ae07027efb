// What to do when the ranking is empty.

import { h } from "./dom.js";
import { plural } from "./format.js";
import { empty } from "./parts.js";
import { token } from "./token.js";

export function welcome(status) {
  if (status.counts.events) {
    return empty(
      `${plural(status.counts.events, "event")} read, and nothing to rank yet. `,
      "A post is listed once it is a minute old and has 3 reposts that name it as their root.",
    );
  }
  const base = new URL(".", location.href).href;
  const feed = (source) => `${token() ? "RIPPLECAST_TOKEN=… " : ""}ripplecast feed ${source} --url ${base}`;
  const step = (title, text, command) => h("li", h("h3", title), h("p.muted", text), h("pre", command));
  return h(
    "div.welcome",
    h("h2", "No events yet"),
    h("p", "Send some, and this page fills by itself."),
    h(
      "ul",
      step(
        "Watch Bluesky live",
        "Its public stream needs no account.",
        feed("wss://jetstream2.us-east.bsky.network/subscribe"),
      ),
      step("Replay your own files", "Twitter archives, JSON Lines, CSV or Parquet.", feed("events.jsonl")),
      step(
        "Or look around first",
        "A simulated stream, on a page of its own.",
        "ripplecast demo --port 8080",
      ),
    ),
  );
}
