"""One job of a Hydra sweep, as a trial's process runs it."""

from __future__ import annotations

import copy
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.singleton import Singleton
from hydra.core.utils import run_job, setup_globals
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, open_dict

import tunemq
from tunemq._hydra.overrides import SweptOverrides
from tunemq._packing.pickling import is_unpicklable
from tunemq._stored import objectives_of


class Job:
    def __init__(
        self,
        context: HydraContext,
        task: TaskFunction,
        config: DictConfig,
        swept: SweptOverrides,
        keys: Mapping[str, Any],
        on_fleet: bool,
    ) -> None:
        self._task, self._config, self._swept = task, config, swept
        self._objectives, self._on_fleet = objectives_of(keys), on_fleet
        # A configuration does not tell which of these two keys was written first.
        self._objectives_have_order = not {"minimize", "maximize"} <= keys.keys()
        self._callbacks = context.callbacks
        # Hydra keeps structured configs and resolvers in global objects.
        self._hydra_state = Singleton.get_state()
        self._search_path = copy.deepcopy(context.config_loader.get_search_path())
        self._callers_folder = os.getcwd()
        # A trial's `__main__` has only what was pickled, and a `_target_` may name any of these.
        self._targets = _definitions_of_script()

    def __call__(self, params: object) -> Any:
        trial = tunemq.context()
        setup_globals()
        Singleton.set_state(self._hydra_state)
        loader = self._config_loader()
        config = loader.load_sweep_config(self._config, self._swept.overrides_for(trial.params))
        with open_dict(config):
            config.hydra.job.id = config.hydra.job.num = trial.number
            if self._on_fleet and not os.path.isabs(config.hydra.sweep.dir):
                # An agent's copy of the project does not last, and a trial's artifacts do.
                config.hydra.sweep.dir = str(trial.folder)
        job = run_job(
            task_function=self._task,
            config=config,
            job_dir_key="hydra.sweep.dir",
            job_subdir_key="hydra.sweep.subdir",
            hydra_context=HydraContext(loader, self._callbacks),
        )
        return self._as_metrics(job.return_value)  # This raises what the task raised.

    def _config_loader(self) -> ConfigLoaderImpl:
        """Reads the project's configs from the folder that the trial runs in."""
        search_path = copy.deepcopy(self._search_path)
        for element in search_path.get_path():
            folder = Path(element.path.removeprefix("file://"))
            if folder.is_relative_to(self._callers_folder):
                element.path = f"file://{folder.relative_to(self._callers_folder).absolute()}"
        return ConfigLoaderImpl(search_path)

    def _as_metrics(self, returned: Any) -> Any:
        if returned is None or isinstance(returned, (Mapping, str)) or not self._objectives:
            return returned
        values = returned if isinstance(returned, Sequence) else [returned]
        if len(values) != len(self._objectives) or not self._objectives_have_order:
            raise ValueError(
                f"the function returned {returned!r}, and the objectives are "
                f"{' and '.join(self._objectives)}; return a dict with these names"
            )
        return dict(zip(self._objectives, values, strict=True))


def _definitions_of_script() -> list[object]:
    """What no job uses must not stop the sweep, so what cannot be pickled stays behind."""
    return [
        thing
        for thing in list(vars(sys.modules["__main__"]).values())
        if isinstance(thing, (type, FunctionType))
        and thing.__module__ == "__main__"
        and not is_unpicklable(thing)
    ]
