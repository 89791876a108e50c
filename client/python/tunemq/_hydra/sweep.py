"""Runs a Hydra program's `--multirun` as an experiment."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import configure_log
from hydra.errors import CompactHydraException
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf

from tunemq._errors import InvalidError, TunemqError
from tunemq._hydra.job import Job
from tunemq._hydra.overrides import SweptOverrides
from tunemq._link import Link
from tunemq._results import Results, Trial
from tunemq._stored import objectives_of
from tunemq._tuner import Tuner

_log = logging.getLogger("tunemq")


def run_sweep(
    context: HydraContext, task: TaskFunction, config: DictConfig, arguments: list[str]
) -> Results:
    configure_log(config.hydra.hydra_logging, config.hydra.verbose)
    folder = Path(config.hydra.sweep.dir)  # This fixes the time in its name, for the jobs too.
    try:
        tuner = _make_tuner(context, task, config, arguments)
        folder.mkdir(parents=True, exist_ok=True)
        OmegaConf.save(config, folder / "multirun.yaml")
        results = tuner.fit()
    except TunemqError as error:
        raise CompactHydraException(str(error)) from None  # Hydra prints no traceback for it.
    if objectives_of(results.spec):
        _save_best(results, folder / "optimization_results.yaml")
    return results


def _make_tuner(
    context: HydraContext, task: TaskFunction, config: DictConfig, arguments: list[str]
) -> Tuner:
    if not config.hydra.launcher._target_.endswith(".BasicLauncher"):
        raise InvalidError("tunemq starts the jobs itself, so leave out hydra/launcher")
    given = cast("dict[str, Any]", OmegaConf.to_container(config.hydra.sweeper, resolve=True))
    keys = {key: value for key, value in given.items() if value is not None and key != "_target_"}
    from_file = [f"{key}={value}" for key, value in keys.pop("params", {}).items()]
    parser = OverridesParser.create(config_loader=context.config_loader)
    swept = SweptOverrides(parser.parse_overrides(from_file + arguments))

    defaults: dict[str, Any] = {"amend": True} if "name" in keys else {"fresh": True}
    if keys.keys() & {"fresh", "amend"}:
        defaults = {}
    if swept.is_discrete and not keys.keys() & {"search", "trials"}:
        defaults["search"] = "grid"
    elif not objectives_of(keys):
        defaults["minimize"] = "score"
    keys = {"name": config.hydra.job.name} | defaults | keys
    on_fleet = not Link(keys.get("broker"), keys.get("dir"), None).is_local
    job = Job(context, task, config, swept, keys, on_fleet)
    return Tuner(job, swept.space, **keys)


def _save_best(results: Results, file: Path) -> None:
    """The file has the keys that Hydra's Optuna sweeper writes, for scripts that read it."""
    names = objectives_of(results.spec)

    def solution(trial: Trial) -> dict[str, Any]:
        return {"params": trial.labels, "values": [trial.metrics[name] for name in names]}

    best: dict[str, Any]
    if len(names) == 1:
        best = {"best_params": results.best.labels, "best_value": results.best.score}
    else:
        best = {"solutions": [solution(trial) for trial in results.front]}
    OmegaConf.save(OmegaConf.create({"name": "tunemq", **best}), file)
    _log.info(f"The best result is in {file}")
