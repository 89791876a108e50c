// The tab that lists an experiment's revisions, with what changed in each and how its trials did.

import { experimentLink, trialLink, withQuery } from "../base/address.js";
import { h } from "../base/dom.js";
import { counted, dateTime, number } from "../base/format.js";
import { card, facts } from "../base/widgets.js";
import { rebuiltPart } from "./cards.js";

function results(model, revision) {
  const { dimensions, name } = model;
  const trials = model.trials.filter((trial) => trial.revision === revision);
  const best = !model.isBatch && dimensions.improvements(trials).at(-1);
  const table = `${experimentLink(name)}/${model.isBatch ? "times" : ""}`;
  const href = withQuery(table, { filter: `revision=${revision}` });
  return [
    ["Ran", h("a", { href }, counted(trials.length, model.noun))],
    best && [
      "Best",
      [
        `${number(dimensions.result.read(best), 6)}, by `,
        h("a", { href: trialLink(name, best.trial) }, `trial ${best.trial}`),
      ],
    ],
  ];
}

const revisionCard = (model, { revision, first_trial: first, time, changes }) =>
  card(
    `Revision ${revision}`,
    dateTime(time),
    facts([
      changes.length > 0 && ["Changed", changes.map((change) => h("p", change))],
      ["Began at", `${model.noun} ${first}`],
      ...(model.holdsTrials ? results(model, revision) : []),
    ]),
  );

export const revisions = (model) =>
  rebuiltPart(() => model.status.revisions.toReversed().map((one) => revisionCard(model, one)));
