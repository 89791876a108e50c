// The tab of failures, grouped by cause.

import { trialLink } from "../base/address.js";
import { h } from "../base/dom.js";
import { count, counted } from "../base/format.js";
import { card, emptyState, errorReport } from "../base/widgets.js";
import { rebuiltPart } from "./cards.js";

const TRIALS_PER_ERROR = 30;

function groupCard(model, error) {
  const listed = error.trials.slice(0, TRIALS_PER_ERROR);
  return card(
    `${counted(error.count, model.noun)} failed this way`,
    error.agents.length > 0 && `on ${error.agents.join(", ")}`,
    errorReport(error, true),
    h(
      "p.row",
      listed.map((trial) => h("a", { href: trialLink(model.name, trial) }, `#${trial}`)),
      error.count > listed.length && `and ${count(error.count - listed.length)} more`,
    ),
  );
}

export const errors = (model) =>
  rebuiltPart(() => [
    model.errors.map((error) => groupCard(model, error)),
    model.status.counts.failed === 0 && emptyState(`No ${model.noun} has failed`),
  ]);
