// The dashboard's entry point. It shows the page that the URL's fragment names.

import { currentAddress, experimentLink } from "./base/address.js";
import { startTheme } from "./base/theme.js";
import { ExperimentModel } from "./data/model.js";
import { source } from "./data/source.js";
import { experimentPage } from "./experiment/page.js";
import { auditPage } from "./pages/audit.js";
import { compareExperimentsPage } from "./pages/compare_experiments.js";
import { compareTrialsPage } from "./pages/compare_trials.js";
import { experimentsPage } from "./pages/experiments.js";
import { fleetPage } from "./pages/fleet.js";
import { watchHealth } from "./pages/health.js";
import { TrialPage } from "./pages/trial.js";

const main = document.getElementById("page");
let pageAborter = null;
let kept = null;

/** The model outlives its page, so that the way back from a trial finds the data still there. */
function dropModelUnless(name) {
  if (kept?.model.name === name) return;
  kept?.aborter.abort();
  kept = null;
}

function modelFor(name, query) {
  if (!kept) {
    const aborter = new AbortController();
    kept = { aborter, model: new ExperimentModel(name, aborter.signal) };
  }
  kept.model.choose(query);
  return kept.model;
}

function pageOfExperiment([name, part = "", trial], query, signal) {
  if (part === "compare") return [`Trials of ${name}`, compareTrialsPage(name, query, signal)];
  if (part !== "trials" || !/^\d+$/.test(trial)) {
    return [name, experimentPage(modelFor(name, query), part, signal)];
  }
  const wayBack = kept?.model.choices.carry(experimentLink(name)) ?? experimentLink(name);
  return [`Trial ${trial} of ${name}`, new TrialPage(name, Number(trial), wayBack, signal).element];
}

/** Returns the title and the element of the page that the URL names. */
function pageFor({ path: [section, ...rest], query }, signal) {
  const name = section === "experiments" ? rest[0] : undefined;
  dropModelUnless(name);
  if (name) return pageOfExperiment(rest, query, signal);
  if (section === "fleet") return ["Fleet", fleetPage(signal)];
  if (source.live && section === "audit") return ["Audit", auditPage(query, signal)];
  if (source.live && section === "compare")
    return ["Compare", compareExperimentsPage(query, signal)];
  return ["Experiments", experimentsPage(query, signal)];
}

function navigate() {
  pageAborter?.abort();
  pageAborter = new AbortController();
  const address = currentAddress();
  const [title, element] = pageFor(address, pageAborter.signal);
  document.title = `${title} · tunemq`;
  const sections = [...document.querySelectorAll(".bar nav a")];
  const current = sections.find(({ hash }) => hash === `#/${address.path[0]}`) ?? sections[0];
  for (const link of sections) link.ariaCurrent = link === current ? "page" : null;

  const wasOnTabs = document.activeElement?.closest(".tabs");
  main.replaceChildren(element);
  const focused = (wasOnTabs && main.querySelector(".tabs [aria-current]")) || main;
  focused.focus({ preventScroll: true });
  if (!wasOnTabs) scrollTo(0, 0);
}

document.addEventListener("keydown", (event) => {
  const filter = document.getElementById("filter");
  if (event.key !== "/" || !filter || event.target === filter) return;
  event.preventDefault();
  filter.focus();
});

document.addEventListener("click", ({ target }) => {
  const menu = document.querySelector(".menu[open]");
  if (menu && !menu.contains(target)) menu.open = false;
});

startTheme(document.getElementById("theme"));
document.getElementById("to-audit").hidden = !source.live;
if (source.live) watchHealth(document.getElementById("health"));
else if (!location.hash) history.replaceState(null, "", experimentLink(source.name));
addEventListener("hashchange", navigate);
navigate();
