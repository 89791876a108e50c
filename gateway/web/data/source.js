// Fetches the pages' data from the gateway, or reads it from the report that they are part of.

/** `code` is that of the API, or `offline` when the gateway itself does not answer. */
export class SourceError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  get isOutage() {
    return ["offline", "unreachable"].includes(this.code);
  }
}

async function get(url, form = "json") {
  let response;
  let body;
  try {
    response = await fetch(url);
    body = await (response.ok ? response[form]() : response.json());
  } catch {
    throw new SourceError("offline", "tunemq ui does not answer");
  }
  if (!response.ok) throw new SourceError(body.error.code, body.error.message);
  return body;
}

const experimentUrl = (name) => `api/experiments/${encodeURIComponent(name)}`;
const trialUrl = (name, trial) => `${experimentUrl(name)}/trials/${trial}`;

const gateway = {
  live: true,
  leftOut: [],
  now: () => Date.now() / 1000,
  broker: () => get("api/broker"),
  audit: (after) => get(`api/audit?after=${after}`),
  experiments: () => get("api/experiments"),
  agents: () => get("api/agents"),
  status: (name) => get(experimentUrl(name)),
  analysedStatus: (name) => get(`${experimentUrl(name)}?analyse=1`),
  /** `part` is `spec`, `axes`, `errors`, `sets`, `front` or `importances`. */
  read: (name, part) => get(`${experimentUrl(name)}/${part}`),
  compare: (names) => get(`api/compare/${names.map(encodeURIComponent).join("/")}`),
  /** `query` has `from` and `limit`, and may have `details` and `state`. */
  trials: (name, query) => get(`${experimentUrl(name)}/trials?${new URLSearchParams(query)}`),
  csvUrl: (name) => `${experimentUrl(name)}/results.csv`,
  trial: (name, trial) => get(trialUrl(name, trial)),
  logUrl: (name, trial, rank) => `${trialUrl(name, trial)}/log?rank=${rank}`,
  log: (name, trial, rank) => get(`${gateway.logUrl(name, trial, rank)}&tail=262144`, "text"),
  stack: (name, trial) => get(`${trialUrl(name, trial)}/stack`, "text"),
  artifacts: (name, trial, rank) => get(`${trialUrl(name, trial)}/artifacts?rank=${rank}`),
  artifactUrl: (name, trial, rank, path) =>
    `${trialUrl(name, trial)}/artifacts/${encodeURIComponent(path)}?rank=${rank}`,
  events: (name, after) => new EventSource(`${experimentUrl(name)}/events?after=${after}`),
};

/** The report of a large experiment holds only some of its records. */
function report(data) {
  const records = new Map(data.records.map((record) => [record.trial, record]));
  const detail = (record) => ({
    record,
    ...(data.details[record.trial] ?? { reports: [], attempts: [], checkpoints: [] }),
  });
  const found = (value, what) => {
    if (!value) throw new SourceError("not_found", `this report has no ${what}`);
    return value;
  };
  const trials = async (name, { from, limit, details, state }) =>
    data.records
      .filter((record) => record.trial >= from && (!state || record.state === state))
      .slice(0, limit)
      .map((record) => (details ? detail(record) : record));
  return {
    live: false,
    name: data.status.name,
    leftOut: data.left_out,
    now: () => data.time,
    experiments: async () => [data.status],
    agents: async () => data.agents,
    status: async (name) => found(name === data.status.name && data.status, `experiment ${name}`),
    read: async (name, part) => data[part],
    trials,
    trial: async (name, trial) => detail(found(records.get(trial), `trial ${trial}`)),
    log: async (name, trial) => data.logs[trial] ?? null,
  };
}

const embedded = document.querySelector('script[type="application/json"]');
export const source = embedded ? report(JSON.parse(embedded.textContent)) : gateway;

const LONGEST_PAGE = 1000;

/** The trials from `from` up to `end`, which is left out. */
export async function readTrials(name, from, end, details) {
  const numberOf = (trial) => (details ? trial.record : trial).trial;
  const trials = [];
  for (let next = from; next < end; ) {
    const limit = Math.min(end - next, LONGEST_PAGE);
    const page = await source.trials(name, { from: next, limit, details: Number(details) });
    if (page.length === 0) break;
    trials.push(...page.filter((trial) => numberOf(trial) < end));
    next = numberOf(page.at(-1)) + 1;
  }
  return trials;
}

export const hasEnded = (state) => ["completed", "pruned", "failed", "cancelled"].includes(state);
export const trialCount = (status) => d3.sum(Object.values(status.counts));
export const endedCount = ({ counts }) =>
  d3.sum(Object.keys(counts).filter(hasEnded), (state) => counts[state]);
/** The trials that there are, or that there will be if that is known. */
export const plannedCount = (status) => Math.max(status.trials ?? 0, trialCount(status));
