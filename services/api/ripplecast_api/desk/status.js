// Says how far the figures can be trusted: whether they are live, stale, partial or simulated.

import { request } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { dayAndTime, duration, plural, secondsBetween, timeOfDay, when } from "./format.js";
import { poll } from "./live.js";

const BEHIND_SECONDS = 60;
const QUIET_SECONDS = 120;
// A gap concerns the reader while cascades that span it may still be growing.
const GAP_SECONDS = 86400;

export function watchStatus(signal) {
  let last, heardAt, eventsAt, workedAt;
  poll(signal, 3, async (round) => {
    let status, serviceTime;
    try {
      const response = await request("status", { signal: round });
      status = await response.json();
      // The reader's own clock may be wrong.
      serviceTime = response.headers.get("Date") ?? Date.now();
    } catch (error) {
      if (!round.aborted) showLost(error, heardAt);
      return;
    }
    heardAt = Date.now();
    if (!last) eventsAt = heardAt - 1000 * secondsBetween(status.newest_event ?? status.clock, status.clock);
    else if (status.counts.events !== last.counts.events) eventsAt = heardAt;
    if (!last || isWorking(status, last)) workedAt = heardAt;
    last = status;
    const behind = secondsBetween(status.clock, serviceTime);
    show(
      status,
      staleness(status, behind, secondsBetween(workedAt, heardAt), secondsBetween(eventsAt, heardAt)),
    );
  });
}

const backlog = ({ lag }) => lag.ingest + lag.seismic;
const isWorking = (status, last) =>
  !backlog(status) ||
  !backlog(last) ||
  backlog(status) < backlog(last) ||
  status.counts.reposts !== last.counts.reposts;

function staleness(status, behind, stalled, quiet) {
  if (stalled > BEHIND_SECONDS)
    return ["Stale", "Events are waiting and are not being processed. A worker may have stopped."];
  if (!status.clock) return null;
  if (!status.live) {
    return [
      "Not live",
      `Figures are as of the newest event, ${dayAndTime(status.clock)}, which was ${duration(behind)} ago.`,
    ];
  }
  if (behind > BEHIND_SECONDS) return ["Stale", `The service is ${duration(behind)} behind the stream.`];
  if (quiet > QUIET_SECONDS)
    return ["Stale", `No event has arrived for ${duration(quiet)}. The feed may have stopped.`];
  return null;
}

function show(status, stale) {
  const gap = status.gaps.findLast(
    ({ until }) => !until || secondsBetween(until, status.clock) < GAP_SECONDS,
  );
  const notice = (style, title, text) =>
    h(`p.notice.${style}`, { "data-key": title }, h("strong", `${title}.`), " ", text);
  patch(
    byId("notices"),
    status.simulated && notice("simulated", "Simulated data", "These posts and users are made up."),
    stale && notice("warning", ...stale),
    gap &&
      notice(
        "warning",
        "Partial data",
        `The stream has ${plural(status.gaps.length, "gap")}, so some reposts are missing.`,
      ),
  );
  if (!status.clock) showClock("idle", "No data yet");
  else showClock(stale ? "warning" : "good", stale?.[0] ?? "Live", when(status.clock));
  patch(byId("connection"));
}

function showLost(error, heardAt) {
  const title = error.status ? "The service cannot answer" : "Connection lost";
  const age = heardAt ? `What you see is from ${timeOfDay(heardAt)}. ` : "";
  patch(
    byId("connection"),
    h("p.toast.lost", h("strong", title), error.status ? `: ${error.message}. ` : ". ", age, "Trying again…"),
  );
  showClock("lost", "Offline");
}

const showClock = (style, text, time) =>
  patch(
    byId("clock"),
    h(`span.pulse.${style}`, text),
    h("span.pulse.on-pause", "Paused"),
    time && h("time", time),
  );
