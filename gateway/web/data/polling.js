// Keeps a page up to date, and tells the reader when it cannot.

import { dateTime } from "../base/format.js";
import { SourceError, source } from "./source.js";

const RETRY_MS = 1000;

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

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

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
