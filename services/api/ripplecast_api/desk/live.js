// Keeps parts of the page up to date, unless the tab is hidden or the reader has paused it.

import { byId, h, patch } from "./dom.js";

// An answer that is slow to give is asked for less often.
const REST_PER_WORK = 5;
const LONGEST_REST_MS = 20000;
const wakers = new EventTarget();
export let paused = false;

/** Run `work` now and every few seconds until `signal` aborts. Returns a function that runs it at once. */
export function poll(signal, seconds, work) {
  let timer, round;
  const stop = () => {
    clearTimeout(timer);
    round?.abort();
  };
  const wake = () => paused || document.hidden || run();
  async function run() {
    stop();
    if (signal.aborted) return;
    const mine = (round = new AbortController());
    const began = performance.now();
    try {
      await work(mine.signal);
    } finally {
      const rest = Math.min(REST_PER_WORK * (performance.now() - began), LONGEST_REST_MS);
      if (!mine.signal.aborted) timer = setTimeout(wake, Math.max(seconds * 1000, rest));
    }
  }
  signal.addEventListener("abort", stop);
  wakers.addEventListener("wake", wake, { signal });
  queueMicrotask(run);
  return run;
}

/** Show in `target` what `draw` makes of each answer of `load`. Through an outage the last one stays, marked. */
export function live(target, signal, seconds, load, draw) {
  let drawn = false;
  patch(target, h("p.empty", "Loading…"));
  return poll(signal, seconds, async (round) => {
    let answer, fault;
    try {
      answer = await load(round);
    } catch (error) {
      fault = error;
    }
    if (round.aborted) return;
    const outdated = Boolean(fault && drawn && (fault.passing ?? true));
    target.classList.toggle("outdated", outdated);
    if (outdated) return;
    drawn = !fault;
    patch(target, fault ? h("p.empty.problem", `This cannot be shown: ${fault.message}.`) : draw(answer));
  });
}

const wakeAll = () => wakers.dispatchEvent(new Event("wake"));
document.addEventListener("visibilitychange", wakeAll);
addEventListener("online", wakeAll);
byId("sign-in").addEventListener("close", wakeAll); // or the typing would count as a slow answer

byId("pause").onclick = ({ target }) => {
  paused = !paused;
  target.textContent = paused ? "Resume" : "Pause";
  document.body.classList.toggle("paused", paused);
  wakeAll();
};
