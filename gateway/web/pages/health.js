// The banner above every page that shows what is wrong with the broker's stores.

import { patch } from "../base/dom.js";
import { notice } from "../base/widgets.js";
import { ignoreSourceError, sleep } from "../data/polling.js";
import { source } from "../data/source.js";

const PAUSE_MS = 3000;

export async function watchHealth(banner) {
  const show = ({ health: { warnings, full } }) => {
    const [label, tone] = full ? ["New work waits", "urgent"] : ["Warning", ""];
    patch(
      banner,
      warnings.map((warning) => notice(label, warning, tone)),
    );
  };
  for (;;) {
    if (!document.hidden) await source.broker().then(show, ignoreSourceError);
    await sleep(PAUSE_MS);
  }
}
