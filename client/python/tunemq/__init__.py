"""Hyperparameter search and batch jobs: `Tuner` runs trials for you, `Study` hands them to you.

Only what a trial needs is imported here. The rest is loaded on first use, so that importing the
package inside a trial costs next to nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tunemq._trial import (
    Pruned,
    TrialContext,
    TrialStopped,
    context,
    load_checkpoint,
    report,
    set_attrs,
    suggest,
)

if TYPE_CHECKING:
    from tunemq._advice import Outlook, ParameterSet, Recommendation
    from tunemq._callbacks import Callback, Searcher
    from tunemq._client import Client
    from tunemq._errors import (
        ConflictError,
        DeniedError,
        ErrorGroup,
        InvalidError,
        NoMoreTrials,
        NotFoundError,
        SetupError,
        TrialError,
        TrialFailed,
        TunemqError,
        UnreachableError,
    )
    from tunemq._experiment import Experiment
    from tunemq._map import map as map
    from tunemq._results import Report, Results, Trial
    from tunemq._space import (
        Domain,
        choice,
        constant,
        group,
        integer,
        loginteger,
        lognormal,
        loguniform,
        normal,
        uniform,
    )
    from tunemq._study import Study, Verdict
    from tunemq._tuner import Tuner

# `map` is left out, so that `from tunemq import *` does not hide the built-in one.
__all__ = [
    "Callback",
    "Client",
    "ConflictError",
    "DeniedError",
    "Domain",
    "ErrorGroup",
    "Experiment",
    "InvalidError",
    "NoMoreTrials",
    "NotFoundError",
    "Outlook",
    "ParameterSet",
    "Pruned",
    "Recommendation",
    "Report",
    "Results",
    "Searcher",
    "SetupError",
    "Study",
    "Trial",
    "TrialContext",
    "TrialError",
    "TrialFailed",
    "TrialStopped",
    "TunemqError",
    "Tuner",
    "UnreachableError",
    "Verdict",
    "choice",
    "constant",
    "context",
    "group",
    "integer",
    "load_checkpoint",
    "loginteger",
    "lognormal",
    "loguniform",
    "normal",
    "report",
    "set_attrs",
    "suggest",
    "uniform",
]

# Where `__getattr__` looks for a name. The modules that load fastest come first, because trials
# import the user's module, and that may define a space.
_MODULES = (
    "_space",
    "_errors",
    "_advice",
    "_results",
    "_experiment",
    "_client",
    "_callbacks",
    "_study",
    "_tuner",
)

if not TYPE_CHECKING:  # A type checker that saw `__getattr__` would accept any name.

    def __getattr__(name):
        import importlib

        for module in _MODULES if name in __all__ else ["_map"] if name == "map" else ():
            if found := getattr(importlib.import_module(f"tunemq.{module}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'tunemq' has no attribute {name!r}")

    def __dir__():
        return [*__all__, "map"]
