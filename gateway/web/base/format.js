// Formats numbers, times and parameters as text.

export const NO_VALUE = "–";

export const count = (whole) => whole.toLocaleString("en-US");
export const counted = (whole, noun) => `${count(whole)} ${noun}${whole === 1 ? "" : "s"}`;

export function number(value, digits = 4) {
  if (!Number.isFinite(value)) return NO_VALUE;
  if (Number.isSafeInteger(value)) return String(value);
  const magnitude = Math.abs(value);
  if (magnitude < 1e-3 || magnitude >= 1e7)
    return Number(value.toPrecision(digits)).toExponential();
  return String(magnitude >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** A parameter's exact value. */
export const exact = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** A parameter's value, shortened for a table or a label. */
export function brief(value) {
  if (value === undefined) return NO_VALUE;
  return typeof value === "number" ? number(value) : exact(value);
}

export function duration(seconds) {
  if (!Number.isFinite(seconds)) return NO_VALUE;
  if (seconds === 0) return "0s";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 86400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "m"],
    [whole % 60, "s"],
  ];
  const first = parts.findIndex(([amount]) => amount > 0);
  const shown = parts.slice(first, first + 2).filter(([amount]) => amount > 0);
  return shown.map((part) => part.join("")).join(" ");
}

export function size(bytes) {
  if (!Number.isFinite(bytes)) return NO_VALUE;
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export const dateTime = (unixTime) =>
  new Date(unixTime * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/** `object[key]` without inherited members, since a user's key may well be `constructor`. */
export const ownValue = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

/** A trial's parameters, with each number that was typed as `007` or `3.10` given as that text. */
export function typedParams(spec, { trial, params, spelled = {} }) {
  const typed = ([name, value]) => {
    const { rows = [], values = [] } = ownValue(spec.spellings ?? {}, name) ?? {};
    const spellsIt = (text) => Boolean(text) && Number(text) === value;
    const ownRow = ownValue(spelled, name) ?? rows[Math.floor(trial / spec.repeats)];
    return [name, spellsIt(ownRow) ? ownRow : (values.find(spellsIt) ?? value)];
  };
  return Object.fromEntries(Object.entries(params).map(typed));
}

export const paramsText = (params) =>
  Object.entries(params)
    .map(([name, value]) => `${name}=${brief(value)}`)
    .join("  ");

/** A recommended set's score, with its standard error if there is noise. */
export const estimate = ({ score, error }) =>
  error > 0 ? `${number(score)} ± ${number(error, 2)}` : number(score, 6);

/** In the shortest unit of time in which at least one thing happens. */
export function rate(perSecond) {
  if (!(perSecond > 0 && perSecond < Infinity)) return NO_VALUE;
  const units = Object.entries({ s: 1, min: 60, h: 3600, day: 86400 });
  const [unit, seconds] = units.find(([, length]) => perSecond * length >= 1) ?? units.at(-1);
  return `${number(perSecond * seconds, 3)} / ${unit}`;
}
