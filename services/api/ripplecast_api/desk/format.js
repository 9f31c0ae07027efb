// Numbers, durations and instants, as people read them.

const numbers = (options) => new Intl.NumberFormat("en", options).format;
const whole = numbers({ maximumFractionDigits: 0 });
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

export const UNKNOWN = "–";
export const count = (value) => (value == null ? UNKNOWN : whole(value));
export const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const plural = (value, noun) => `${count(value)} ${noun}${Math.round(value) === 1 ? "" : "s"}`;
export const range = ({ low, high }) => (low == null ? null : `${count(low)}–${count(high)}`);
export const percent = (share) => (share == null ? UNKNOWN : `${whole(share * 100)}%`);

/** No forecast is certain, so rounding must not make one look it. */
export const chance = (share) => (share > 0.99 ? "over 99%" : share < 0.01 ? "under 1%" : percent(share));

export function duration(seconds) {
  const [unit, length] = UNITS.find(([, each]) => seconds >= each) ?? UNITS.at(-1);
  const value = Math.max(seconds / length, 0);
  return `${value < 10 && length > 60 ? Math.floor(value * 10) / 10 : Math.floor(value)}\u00a0${unit}`;
}

export const secondsBetween = (earlier, later) => (new Date(later) - new Date(earlier)) / 1000;
export const timeOfDay = (instant) => new Date(instant).toLocaleTimeString([], { hourCycle: "h23" });
export const dayAndTime = (instant) =>
  new Date(instant).toLocaleString([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
export const when = (instant) =>
  new Date(instant).toDateString() === new Date().toDateString() ? timeOfDay(instant) : dayAndTime(instant);
