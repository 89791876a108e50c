"""Optuna's own names, with studies that search and run their trials through tunemq.

    import tunemq.optuna as optuna

Only `create_study` and `load_study` differ from Optuna's, and `Sampler` is added.
"""

from __future__ import annotations

import sys
import types
from typing import TYPE_CHECKING, Any

try:
    import optuna as _optuna
except ImportError as error:
    raise ImportError("tunemq.optuna needs Optuna: pip install 'tunemq[optuna]'") from error

from tunemq.optuna._sampler import Sampler as Sampler
from tunemq.optuna._study import create_study as create_study
from tunemq.optuna._study import load_study as load_study
from tunemq.optuna._submodules import OptunasSubmodules

if TYPE_CHECKING:
    from optuna import *  # type: ignore[assignment]  # noqa: F403
else:
    # A type checker would take this for a list of one name.
    __all__ = [*_optuna.__all__, "Sampler"]

# Programs also write `optuna.study.create_study`.
study = types.ModuleType(f"{__name__}.study")
vars(study).update(
    {name: getattr(_optuna.study, name) for name in _optuna.study.__all__},
    create_study=create_study,
    load_study=load_study,
)
sys.modules[study.__name__] = study
sys.meta_path.insert(0, OptunasSubmodules())


def __getattr__(name: str) -> Any:
    return getattr(_optuna, name)
