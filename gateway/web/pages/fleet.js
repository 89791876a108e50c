// The fleet page: a card for each agent, the reasons why trials wait, and a timeline of what ran.

import { experimentLink, trialLink } from "../base/address.js";
import { h, patch } from "../base/dom.js";
import { counted, number, ownValue, size } from "../base/format.js";
import { Plot } from "../charts/plot.js";
import { poll } from "../data/polling.js";
import { hasEnded, readTrials, source, trialCount } from "../data/source.js";
import { layOutTimeline, timeline } from "../charts/timeline.js";
import {
  card,
  code,
  emptyState,
  facts,
  failureState,
  meter,
  notice,
  select,
  swatch,
} from "../base/widgets.js";

const EXPERIMENTS_IN_TIMELINE = 8;
const TRIALS_IN_TIMELINE = 500;
const SPANS = new Map([
  ["latest work", null],
  ["all", Infinity],
  ["last day", 86400],
  ["last hour", 3600],
  ["last 5 minutes", 300],
]);

function devices(agent, title, kind, idKind) {
  const all = agent.capacity[kind];
  if (all.length === 0) return null;
  const used = all.map((amount, index) => amount - (agent.free[kind][index] ?? 0));
  const cell = (amount, index) => {
    const percent = Math.round(100 * amount);
    const text = `${agent.ids[idKind][index]}: ${percent}% reserved`;
    return h("span.device", { title: text }, h("span", { style: `height: ${percent}%` }));
  };
  const usage = `${number(d3.sum(used), 3)} of ${number(d3.sum(all), 3)}`;
  return [title, h("div.row.devices", used.map(cell), h("span.faint", usage))];
}

function reserved(title, all, free, format) {
  const usage = `${format(all - free)} of ${format(all)}`;
  return all > 0 && [title, [h("span.faint", usage), meter(1 - free / all, usage)]];
}

function agentCard(agent) {
  const { capacity, free } = agent;
  const labels = Object.entries(agent.labels).map((pair) => h("span.chip", pair.join("=")));
  const running = agent.running.map(({ experiment, trial }) =>
    h("a", { href: trialLink(experiment, trial) }, `${experiment} #${trial}`),
  );
  return card(
    agent.name,
    [agent.draining && swatch("paused", "draining"), agent.host],
    facts([
      devices(agent, "CPUs", "cpus", "cores"),
      devices(agent, "GPUs", "gpus", "gpus"),
      devices(agent, "XPUs", "xpus", "xpus"),
      reserved("Memory", capacity.memory, free.memory, size),
      ...Object.entries(capacity.custom).map(([name, all]) =>
        reserved(name, all, ownValue(free.custom, name) ?? 0, number),
      ),
      ["Version", agent.version],
      labels.length > 0 && ["Labels", h("div.row", labels)],
      ["Running", running.length > 0 ? h("div.row", running) : h("span.faint", "nothing")],
    ]),
    agent.note && notice("Note", agent.note),
    agent.set_aside.map(({ experiment, reason }) =>
      notice(
        ["Set aside for ", h("a", { href: `${experimentLink(experiment)}/errors` }, experiment)],
        reason,
      ),
    ),
  );
}

function agentCards(agents) {
  if (agents.length > 0) return h("div.gallery", agents.map(agentCard));
  if (!source.live) return null;
  return emptyState(
    "No agent is connected",
    h("p", "To run trials on a machine, start one there:"),
    code("tunemq agent --broker tcp://HOST:PORT"),
  );
}

function waitingCard(experiments) {
  const rows = experiments
    .filter(({ waiting }) => waiting)
    .map(({ name, waiting }) => [h("a", { href: experimentLink(name) }, name), waiting]);
  return rows.length > 0 && card("Why trials wait", null, facts(rows));
}

/** Reads the latest trials of the experiments that are active or recent, if they have changed. */
async function readHistories(experiments, before) {
  const histories = new Map();
  const byActivity = experiments.toSorted((a, b) => hasEnded(b.state) - hasEnded(a.state));
  for (const status of byActivity.slice(-EXPERIMENTS_IN_TIMELINE)) {
    const { id, name, seq } = status;
    // A long queue at the end would leave no trial that has run.
    const from = Math.max(0, trialCount(status) - status.counts.waiting - TRIALS_IN_TIMELINE);
    const end = Math.min(trialCount(status), from + 2 * TRIALS_IN_TIMELINE);
    const isSame = before.get(id)?.seq === seq;
    const trials = isSame ? before.get(id).trials : await readTrials(id, from, end, true);
    histories.set(id, { name, seq, trials });
  }
  return histories;
}

export function fleetPage(signal) {
  const total = h("span.faint");
  const agentsPart = h("div.stack", h("p.empty", "Loading"));
  const plot = new Plot("Timeline", 80, signal);
  let histories = new Map();
  let span = null;

  const draw = () => {
    const named = [...histories.values()].map(({ name, trials }) => [name, trials]);
    const layout = layOutTimeline(named, source.now(), span);
    plot.height = layout.height;
    plot.show((painter) => timeline(painter, layout));
  };
  const refresh = async () => {
    const [agents, experiments] = await Promise.all([source.agents(), source.experiments()]);
    const workers = d3.sum(agents, ({ running }) => running.length);
    patch(total, `${counted(agents.length, "agent")}, ${counted(workers, "worker")} running`);
    patch(agentsPart, agentCards(agents), waitingCard(experiments));
    histories = await readHistories(experiments, histories);
    draw();
    return 2000;
  };
  poll(signal, refresh, (error) => patch(agentsPart, failureState(error)));

  const chooseSpan = (text) => {
    span = SPANS.get(text);
    draw();
  };
  const controls = [
    ["running", "completed", "pruned", "paused", "failed"].map((state) => swatch(state, state)),
    select("Span", [...SPANS.keys()], "latest work", chooseSpan),
  ];
  return h(
    "div.stack",
    h("div.heading", h("h1", "Fleet"), total),
    agentsPart,
    card("What ran where", controls, plot.element),
  );
}
