// Numbers for people.

const EXACT = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const SHORT = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});

export const exact = (number) => EXACT.format(number);
export const short = (number) => SHORT.format(number);
export const count = (number) => (number < 1e6 ? exact(number) : short(number));
export const rate = (number) => (number < 10 ? String(Number(number.toFixed(1))) : count(number));
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function percent(part, whole) {
  const share = whole ? Math.min((100 * part) / whole, 100) : 0;
  return share > 0 && share < 1 ? "<1%" : `${Math.round(share)}%`;
}

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${units[power]}`;
}

export function duration(seconds) {
  if (!seconds) return "0 s";
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 0.9995) return `${Number((seconds * 1000).toPrecision(3))} ms`;
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  const [large, largeName, small, smallName] = whole < 3600 ? [60, "min", 1, "s"] :
      whole < 86400                                         ? [3600, "h", 60, "min"] :
                                                              [86400, "d", 3600, "h"];
  const rest = Math.floor((whole % large) / small);
  return `${Math.floor(whole / large)} ${largeName}${rest ? ` ${rest} ${smallName}` : ""}`;
}
