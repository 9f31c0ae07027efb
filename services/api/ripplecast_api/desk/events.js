// Reads server-sent events with fetch, because EventSource cannot send a token.

import { request } from "./api.js";

// The service sends a comment every 15 s, so a longer silence is a dead connection.
const LONGEST_SILENCE_MS = 45000;

/** Yields each event's data, as JSON, until the stream ends or `signal` aborts. */
export async function* serverEvents(url, signal) {
  const response = await request(url, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const silence = setTimeout(() => reader.cancel(), LONGEST_SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(silence));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}
