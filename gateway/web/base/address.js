// Reads and writes the URL's fragment, `#/PATH?CHOICES`, which says all that a page shows.

export const experimentLink = (name) => `#/experiments/${encodeURIComponent(name)}`;
export const trialLink = (name, trial) => `${experimentLink(name)}/trials/${trial}`;

/** Adds pairs of a name and a value to a link. */
export function withQuery(link, pairs) {
  const query = String(new URLSearchParams(pairs));
  return query ? `${link}?${query}` : link;
}

export function currentAddress() {
  const [, path, query] = location.hash.match(/^([^?]*)\??(.*)$/);
  try {
    return { path: path.split("/").slice(1).map(decodeURIComponent), query };
  } catch {
    return { path: [], query };
  }
}

/** What the reader has chosen, such as a filter. It is kept in the URL, so a link shares it. */
export class Choices {
  #values;
  #onChange;

  constructor(query, onChange) {
    this.#values = new URLSearchParams(query);
    this.#onChange = onChange;
  }

  /** Adds these choices to a link. */
  carry(link) {
    return withQuery(link, this.#values);
  }

  get(name) {
    return this.#values.get(name) ?? "";
  }

  /** The choice if it is among `options`, and otherwise the first of them. */
  oneOf(name, options) {
    return options.includes(this.get(name)) ? this.get(name) : options[0];
  }

  /** A choice that is a list. It is undefined if there is none, or if the URL is mistyped. */
  list(name) {
    try {
      const list = JSON.parse(this.get(name));
      return Array.isArray(list) ? list : undefined;
    } catch {
      return undefined;
    }
  }

  /** `value` is text or a list. Without one, the choice is dropped. */
  set(name, value) {
    this.preview(name, value);
    this.save();
  }

  /** Like `set`, but leaves the URL for `save`. Browsers limit how often a page may change it. */
  preview(name, value) {
    if (value) this.#values.set(name, Array.isArray(value) ? JSON.stringify(value) : value);
    else this.#values.delete(name);
    this.#onChange();
  }

  save() {
    history.replaceState(null, "", this.carry(location.hash.split("?")[0] || "#/"));
  }
}

/** The list without `item` if it has it, and otherwise with it. */
export const toggled = (list, item) =>
  list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
