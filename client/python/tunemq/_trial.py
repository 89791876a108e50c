"""What code inside a trial calls. It works in a function and in a script alike."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, SupportsFloat

from tunemq._runtime.context import TrialContext as TrialContext
from tunemq._runtime.outcome import as_attrs, as_metrics, open_checkpoint
from tunemq._runtime.reporter import Pruned as Pruned
from tunemq._runtime.reporter import TrialStopped as TrialStopped
from tunemq._runtime.reporter import current_reporter

NestedMetrics = Mapping[str, "SupportsFloat | NestedMetrics"]


def context() -> TrialContext:
    """The running trial's number, seed, budget, folder and checkpoint."""
    return current_reporter().context


def report(
    metrics: NestedMetrics | None = None,
    /,
    *,
    step: SupportsFloat | None = None,
    checkpoint: object = None,
    **more: SupportsFloat,
) -> None:
    """Reports metrics, as keywords or as a dict. Outside tunemq it prints them.

    `{"eval": {"reward": 1}}` is the metric `eval/reward`.
    Steps count from 1. `checkpoint` is the path of a folder, or any other object, which is
    pickled; either is copied before this returns. Raises `TrialStopped` if the trial is to end.
    """
    if metrics is not None and not isinstance(metrics, Mapping):
        raise TypeError("report needs a name for each number, as in report(loss=0.3)")
    numbers = as_metrics({**(metrics or {}), **more, **({} if step is None else {"step": step})})
    current_reporter().report(numbers.pop("step", None), numbers, checkpoint)


def suggest(name: str, domain: object) -> Any:
    """The value of a parameter, which `params` need not declare. Asking again gives the same.

    `domain` is a range such as `tunemq.loguniform(1e-5, 0.1)`, or a list to choose from. It may
    differ from trial to trial. Outside tunemq, the value is drawn at random.
    """
    from tunemq._space import AskedParameter

    reporter, asked = current_reporter(), AskedParameter(name, domain)
    return asked.value_for(reporter.suggest(name, asked.form), reporter.objects)


def set_attrs(attrs: Mapping[str, object] | None = None, /, **more: object) -> None:
    """Attaches text, numbers, lists or dicts to the trial's record. Outside tunemq it prints them.

    Each replaces an earlier attribute of its name.
    """
    if attrs is not None and not isinstance(attrs, Mapping):
        raise TypeError('set_attrs needs a name for each value, as in set_attrs(note="text")')
    current_reporter().set_attrs(as_attrs({**(attrs or {}), **more}))


def load_checkpoint(default: Any = None) -> Any:
    """What `report` was last given as `checkpoint`: the object, or a `Path` for a folder.

    Returns `default` unless this trial is being resumed.
    """
    folder = context().checkpoint
    return default if folder is None else open_checkpoint(folder)
