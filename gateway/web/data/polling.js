// Keeps a page up to date, and tells the reader when it cannot.

import { dateTime } from "../base/format.js";
import { SourceError, source } from "./source.js";

const RETRY_MS = 1000;
/** One read that an outage held up must not leave the page stale for minutes. */
const LONGEST_PAUSE_MS = 15_000;

let lastContact = null;

function showConnection(outage) {
  const light = document.getElementById("connection");
  const banner = document.getElementById("outage");
  if (!source.live) {
    light.textContent = `Report of ${dateTime(source.now())}`;
    return;
  }
  if (!outage) lastContact = source.now();
  light.textContent = outage ? "Disconnected" : "Live";
  light.dataset.state = outage ? "failed" : "completed";
  banner.hidden = !outage;
  if (!outage) return;
  const cause = outage.code === "unreachable" ? "The broker does not answer" : outage.message;
  const age = lastContact ? ` This is how things stood at ${dateTime(lastContact)}.` : "";
  const text = `${cause}. Trying again.${age}`;
  if (banner.textContent !== text) banner.textContent = text;
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const becomesVisible = () =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

/**
 * Calls `refresh` until `signal` aborts, and not while the tab is hidden. It returns the
 * milliseconds to wait, or 0 if it has more to read now. A report's data never changes, so there
 * it is only called again after a 0.
 */
export async function poll(signal, refresh, onFailure) {
  while (!signal.aborted) {
    let delay = RETRY_MS;
    try {
      delay = await refresh();
      showConnection(null);
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      if (signal.aborted) return;
      showConnection(error.isOutage ? error : null);
      if (!error.isOutage) onFailure(error);
    }
    if (!source.live && delay > 0) return;
    await sleep(delay);
    if (document.hidden && delay > 0) await becomesVisible();
  }
}

/** For a read in the background, whose failure the page's own poll will meet and report. */
export function ignoreSourceError(error) {
  if (!(error instanceof SourceError)) throw error;
}

/** Repeats a read that is costly for the broker only when it must, and never in quick succession. */
export class PacedRead {
  #key = null;
  #due = 0;
  #shortestPause;

  constructor(shortestPauseMs = 0) {
    this.#shortestPause = shortestPauseMs;
  }

  /**
   * Calls `read` if `key` differs from that of the last call, and says whether it did. The pause
   * between two calls is 20 times as long as the first of them took, within limits.
   */
  async run(key, read) {
    const started = performance.now();
    if (key === this.#key || started < this.#due) return false;
    this.#due = Infinity;
    try {
      await read();
    } finally {
      this.#due = performance.now() + this.#shortestPause;
    }
    this.#key = key;
    const ended = performance.now();
    this.#due = Math.max(this.#due, ended + Math.min(LONGEST_PAUSE_MS, 20 * (ended - started)));
    return true;
  }
}
