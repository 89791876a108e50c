// The tabs of an experiment. `make` gives a tab's part; see cards.js.

import { card, code, copyButton } from "../base/widgets.js";
import { rebuiltPart } from "./cards.js";
import { errors } from "./errors.js";
import { jobs } from "./jobs.js";
import { overview } from "./overview.js";
import { parameters } from "./parameters.js";
import { revisions } from "./revisions.js";
import { sets } from "./sets.js";

const spec = (model) =>
  rebuiltPart(() =>
    card("With every default", copyButton(), code(JSON.stringify(model.spec, null, 2))),
  );

/**
 * `key` is the end of a tab's URL. One that is `scaled` draws results, and so offers the choice of
 * scale. One that `followsStatus` is updated with every status, and not only when the model's
 * version changes.
 */
export function tabsOf({ isBatch, holdsTrials, hasSets, status }) {
  const first = { key: "", title: "Overview", make: overview, scaled: true };
  return [
    isBatch ? { key: "", title: "Jobs", make: jobs, followsStatus: true } : first,
    isBatch && holdsTrials && { ...first, key: "times", title: "Times" },
    holdsTrials && { key: "parameters", title: "Parameters", make: parameters, scaled: true },
    hasSets && { key: "sets", title: "Sets", make: sets, scaled: true },
    status.revision > 1 && { key: "revisions", title: "Revisions", make: revisions },
    { key: "errors", title: "Errors", make: errors },
    { key: "spec", title: "Spec", make: spec },
  ].filter(Boolean);
}
