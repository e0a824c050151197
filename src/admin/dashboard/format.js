// Numbers, times and settings as the page writes them.

// For a share that was typed, or is a setting. Only the noise of binary fractions is rounded away.
export const exactPercent = (share) =>
  `${(share * 100).toLocaleString("en", { maximumSignificantDigits: 12, useGrouping: false })}%`;

// For a share that was measured. It gets as many digits as it takes to differ from all, from none and from `limit`.
export function percent(share, limit) {
  if (share == null) return "–";
  const misleads = (shown) => [0, 1, limit].some((edge) => share !== edge && Math.abs(shown - edge * 100) < 1e-9);
  let digits = 1;
  while (digits < 6 && misleads(+(share * 100).toFixed(digits))) digits++;
  return `${+(share * 100).toFixed(digits)}%`;
}

// A count that is too large for a number has been kept as its digits.
export const number = (count) => count.rawJSON ?? count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(millis) {
  if (millis < 1000) return `${Math.round(millis)} ms`;
  if (millis < 10_000) return `${+(millis / 1000).toFixed(1)} s`;
  const seconds = Math.round(millis / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const clock = (time) => CLOCK.format(new Date(time));

// With its day, unless that is today.
export function moment(time) {
  const day = DAY.format(new Date(time));
  return day === DAY.format(new Date()) ? clock(time) : `${day}, ${clock(time)}`;
}

export function cut(text, maxLength) {
  return text.length > maxLength ? `${text.slice(0, maxLength)}… (cut from ${number(text.length)} characters)` : text;
}

export const valueText = (value) => cut(typeof value === "string" ? value : JSON.stringify(value), 200);

// Each of an object's members as `key=value`, as the command line writes them.
export function settings(object, prefix = "") {
  const members = Object.entries(object ?? {}).filter(([, value]) => value != null);
  return members.map(([key, value]) => `${prefix}${key}=${valueText(value)}`);
}
