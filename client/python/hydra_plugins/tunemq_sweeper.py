"""Offers `hydra/sweeper=tunemq`.

Hydra imports this file whenever any program starts, so tunemq is imported only for a sweep.
"""

from __future__ import annotations

from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

# Hydra's command line sets only keys that exist. These are the spec's, and then Tuner's own.
KEYS = """
    name params search trials seed initial warm_start repeats confirm early_stopping cost
    minimize maximize score constraints metrics pattern capture metrics_file
    process preload setup env workdir ship keep_dir trial_name after
    resources concurrency priority preempt watchdog retries fail_fast stop sandbox checkpoints
    broker dir key machine progress show_output fresh amend
""".split()  # noqa: SIM905


class TunemqSweeper(Sweeper):
    def __init__(self, **keys: Any) -> None:
        """The keys are read from the whole configuration, whose values they may refer to."""

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.hydra_context, self._task_function, self.config = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> Any:
        from tunemq._hydra.sweep import run_sweep

        assert self.hydra_context is not None
        assert self.config is not None
        return run_sweep(self.hydra_context, self._task_function, self.config, arguments)


ConfigStore.instance().store(
    group="hydra/sweeper",
    name="tunemq",
    node={"_target_": f"{__name__}.TunemqSweeper", **dict.fromkeys(KEYS)},
    provider="tunemq",
)
