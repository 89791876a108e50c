// The dashboard's entry point. It shows the page that the URL's fragment names.

import { experimentPage } from "./experiment/page.js";
import { experimentsPage } from "./pages/experiments.js";
import { fleetPage } from "./pages/fleet.js";
import { ExperimentModel } from "./data/model.js";
import { source } from "./data/source.js";
import { startTheme } from "./base/theme.js";
import { TrialPage } from "./pages/trial.js";
import { experimentLink } from "./base/widgets.js";

const main = document.getElementById("page");
let pageAborter = null;
let kept = null;

/** The model outlives its page, so that the way back from a trial keeps the filter and the data. */
function modelFor(name) {
  if (kept?.model.name === name) return kept?.model;
  kept?.aborter.abort();
  const aborter = new AbortController();
  kept = name === undefined ? null : { aborter, model: new ExperimentModel(name, aborter.signal) };
  return kept?.model;
}

function segments() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** Returns the title and the element of the page that the URL names. */
function pageFor([section, name, part = "", trial], signal) {
  if (section !== "experiments" || !name) {
    modelFor(undefined);
    if (section === "fleet") return ["Fleet", fleetPage(signal)];
    return ["Experiments", experimentsPage(signal)];
  }
  if (part !== "trials" || !/^\d+$/.test(trial)) {
    return [name, experimentPage(modelFor(name), part, signal)];
  }
  if (kept?.model.name !== name) modelFor(undefined);
  return [`Trial ${trial} of ${name}`, new TrialPage(name, Number(trial), signal).element];
}

function navigate() {
  pageAborter?.abort();
  pageAborter = new AbortController();
  const path = segments();
  const [title, element] = pageFor(path, pageAborter.signal);
  document.title = `${title} · tunemq`;
  document.getElementById("to-fleet").ariaCurrent = path[0] === "fleet" ? "page" : null;
  document.getElementById("to-experiments").ariaCurrent = path[0] === "fleet" ? null : "page";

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

startTheme(document.getElementById("theme"));
if (!source.live && !location.hash) history.replaceState(null, "", experimentLink(source.name));
addEventListener("hashchange", navigate);
navigate();
