// Fetches the pages' data from the gateway, or reads it from the report that they are part of.

/** `code` is that of the API, or `offline` when the gateway itself does not answer. */
export class SourceError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  get isOutage() {
    return ["offline", "unreachable", "denied"].includes(this.code);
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
  now: () => Date.now() / 1000,
  experiments: () => get("api/experiments"),
  agents: () => get("api/agents"),
  status: (name) => get(experimentUrl(name)),
  /** `part` is `spec`, `axes`, `errors`, `front` or `importances`. */
  read: (name, part) => get(`${experimentUrl(name)}/${part}`),
  trials: (name, from, limit, details) =>
    get(`${experimentUrl(name)}/trials?from=${from}&limit=${limit}&details=${Number(details)}`),
  trial: (name, trial) => get(trialUrl(name, trial)),
  logUrl: (name, trial, rank) => `${trialUrl(name, trial)}/log?rank=${rank}`,
  log: (name, trial, rank) => get(`${gateway.logUrl(name, trial, rank)}&tail=262144`, "text"),
  stack: (name, trial) => get(`${trialUrl(name, trial)}/stack`, "text"),
  artifacts: (name, trial, rank) => get(`${trialUrl(name, trial)}/artifacts?rank=${rank}`),
  artifactUrl: (name, trial, rank, path) =>
    `${trialUrl(name, trial)}/artifacts/${encodeURIComponent(path)}?rank=${rank}`,
  events: (name, after) => new EventSource(`${experimentUrl(name)}/events?after=${after}`),
};

function report(data) {
  const detail = (record) =>
    data.details[record.trial] ?? { record, reports: [], attempts: [], checkpoints: [] };
  const found = (value, what) => {
    if (!value) throw new SourceError("not_found", `this report has no ${what}`);
    return value;
  };
  return {
    live: false,
    name: data.status.name,
    now: () => data.time,
    experiments: async () => [data.status],
    agents: async () => data.agents,
    status: async (name) => found(name === data.status.name && data.status, `experiment ${name}`),
    read: async (name, part) => data[part],
    trials: async (name, from, limit, details) =>
      data.records.slice(from, from + limit).map((record) => (details ? detail(record) : record)),
    trial: async (name, trial) => detail(found(data.records[trial], `trial ${trial}`)),
    log: async (name, trial) => data.logs[trial] ?? null,
  };
}

const embedded = document.querySelector('script[type="application/json"]');
export const source = embedded ? report(JSON.parse(embedded.textContent)) : gateway;

const LONGEST_PAGE = 1000;

/** The trials from `from` up to `end`, which is left out. */
export async function readTrials(name, from, end, details) {
  const trials = [];
  while (from + trials.length < end) {
    const next = from + trials.length;
    const page = await source.trials(name, next, Math.min(end - next, LONGEST_PAGE), details);
    if (page.length === 0) break;
    trials.push(...page);
  }
  return trials;
}

export const trialCount = (status) => d3.sum(Object.values(status.counts));
export const hasEnded = (state) => ["completed", "pruned", "failed", "cancelled"].includes(state);
