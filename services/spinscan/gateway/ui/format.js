// Figures as people read them.

const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const figure = (value) => (Math.abs(value) < 1000 ? SMALL.format(value) : whole(value));
export const whole = (value) => Math.round(value).toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const degrees = (value) => `${value.toFixed(2)}°`;
export const count = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;
export const seconds = (value) => `${value.toFixed(value < 10 ? 2 : 0)} s`;
export const moment = (text) =>
  new Date(text).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

export function length(value, units) {
  return units === "m" && value < 1 ? length(1000 * value, "mm") : `${figure(value)} ${units ?? ""}`.trim();
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  return `${figure(size / 1000 ** power)} ${["bytes", "kB", "MB", "GB"][power]}`;
}
