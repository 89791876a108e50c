"""Optuna's own names, with studies that search and run their trials through tunemq.

    import tunemq.optuna as optuna

Only `create_study` and `load_study` differ from Optuna's, and `Sampler` is added.
"""

from __future__ import annotations

import importlib
import sys
import types
from typing import TYPE_CHECKING, Any

try:
    import optuna as _optuna
except ImportError as error:
    raise ImportError("tunemq.optuna needs Optuna: pip install 'tunemq[optuna]'") from error

from tunemq.optuna._sampler import Sampler
from tunemq.optuna._study import create_study, load_study

if TYPE_CHECKING:
    from optuna import *  # type: ignore[assignment]  # noqa: F403

__all__ = [*_optuna.__all__, "Sampler"]

# Programs also write `optuna.study.create_study`.
study = types.ModuleType(f"{__name__}.study")
vars(study).update(
    {name: getattr(_optuna.study, name) for name in _optuna.study.__all__},
    create_study=create_study,
    load_study=load_study,
)
sys.modules[study.__name__] = study

# These let `from tunemq.optuna.trial import TrialState` work. Optuna has imported them already.
for _name in ("distributions", "exceptions", "logging", "pruners", "samplers", "storages", "trial"):
    sys.modules[f"{__name__}.{_name}"] = importlib.import_module(f"optuna.{_name}")


def __getattr__(name: str) -> Any:
    return getattr(_optuna, name)
