// Hears of new alerts, whichever view is open, and tells the reader.

import { get, withQuery } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { serverEvents } from "./events.js";
import { count } from "./format.js";
import { paused } from "./live.js";
import { cascadeLink } from "./parts.js";

const RETRY_MS = 3000;
const HIDDEN_POLL_MS = 20000;
const TOAST_MS = 8000;
// A busy rule must not keep part of the page covered.
const BETWEEN_TOASTS_MS = 30000;

/** Gives an "alert" event for each new one. */
export const arrivals = new EventTarget();
let newest, read, toastTimer;
let toastedAt = 0;

export async function watchAlerts() {
  for (;;) {
    const round = new AbortController();
    document.addEventListener("visibilitychange", () => round.abort(), { signal: round.signal });
    try {
      await listen(round.signal);
    } catch {
      // The status bar tells of a lost connection.
    }
    if (!round.signal.aborted) {
      await new Promise((resolve) => {
        setTimeout(resolve, document.hidden ? HIDDEN_POLL_MS : RETRY_MS);
        round.signal.onabort = resolve;
      });
    }
    round.abort();
  }
}

async function listen(signal) {
  const [latest] = (await get("alerts", { limit: 1 }, signal)).alerts;
  const sequence = latest?.sequence ?? 0;
  if (sequence > newest) arrived(latest);
  // It falls if the store was emptied, or the latest alert's post was deleted.
  newest = sequence;
  read = Math.min(read ?? sequence, sequence);
  showUnread();
  // A browser has only six connections to a host, so hidden tabs do not hold one.
  if (document.hidden) return;
  for await (const alert of serverEvents(withQuery("alerts/stream", { after: newest }), signal))
    arrived(alert);
}

function arrived(alert) {
  newest = alert.sequence;
  showUnread();
  if (paused) return;
  arrivals.dispatchEvent(new Event("alert"));
  if (newest > read && Date.now() - toastedAt > BETWEEN_TOASTS_MS) announce(alert.forecast);
}

function announce({ id, text, final_size }) {
  const toast = byId("latest-alert");
  const inUse = () => toast.matches(":hover, :focus-within");
  if (inUse()) return;
  toastedAt = Date.now();
  toast.onclick = () => setTimeout(() => patch(toast)); // once its link has been followed
  patch(
    toast,
    h("p.toast", h("strong", "Alert: "), cascadeLink(id, text), ` is heading for ${count(final_size)}.`),
  );
  clearInterval(toastTimer);
  toastTimer = setInterval(() => inUse() || patch(toast), TOAST_MS);
}

/** Puts the count on the tab and in the menu. Looking at the list of alerts reads them. */
export function showUnread() {
  if (location.hash === "#/alerts" && !document.hidden) read = newest;
  const unread = newest - read;
  const text = unread > 99 ? "99+" : unread > 0 ? String(unread) : "";
  byId("unread").textContent = text;
  document.title = document.title.replace(/^(\(.*?\) )?/, text && `(${text}) `);
}
