"""An Optuna study whose `optimize` can run each trial in a process of its own."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from tunemq._errors import InvalidError
from tunemq._transport import holders
from tunemq.optuna import _remote
from tunemq.optuna._processes import HOLDER_ATTRIBUTE, TrialProcesses, UnpicklableObjective
from tunemq.optuna._sampler import Sampler
from tunemq.optuna._serving import ProcessFailure

OVERRIDES: dict[str, Any] = {}
"""The keywords of `optimize` that `python -m tunemq.optuna` was given as flags."""

# That command replaces these in Optuna's modules, so the originals are kept here.
_create_study, _load_study = optuna.create_study, optuna.load_study
_logger = optuna.logging.get_logger("optuna.tunemq")


class Study(optuna.Study):
    def __reduce_ex__(self, protocol: Any) -> Any:
        # An objective that uses its study, as for `study.stop()`, must not get a copy of it.
        if _remote.study_being_sent.get() is self:
            return _remote.RemoteStudy, (self.study_name, self._study_id, self.directions)
        return super().__reduce_ex__(protocol)

    def optimize(
        self,
        func: Callable[[optuna.Trial], Any],
        n_trials: int | None = None,
        timeout: float | None = None,
        n_jobs: int = 1,
        catch: Iterable[type[Exception]] | type[Exception] = (),
        callbacks: Iterable[Callable[[optuna.Study, FrozenTrial], None]] | None = None,
        gc_after_trial: bool = False,
        show_progress_bar: bool = False,
        **keywords: Any,
    ) -> None:
        """As Optuna's. With `n_jobs`, or any keyword of `tunemq.Tuner`, trials are processes."""
        keywords = {key: value for key, value in keywords.items() if value is not None} | OVERRIDES
        as_processes = n_jobs != 1 or bool(keywords)
        n_jobs = keywords.pop("n_jobs", keywords.pop("concurrency", n_jobs))
        n_jobs = len(os.sched_getaffinity(0)) if n_jobs == -1 else n_jobs
        if not isinstance(n_jobs, int) or n_jobs < 1:
            raise ValueError(f"n_jobs is a count above 0, or -1 for every core, not {n_jobs!r}")
        caught = tuple(catch) if isinstance(catch, Iterable) else (catch,)
        loop = functools.partial(
            super().optimize,
            n_trials=n_trials,
            timeout=timeout,
            n_jobs=n_jobs,
            # A crash or a hang fails its own trial, and the study goes on.
            catch=(*caught, ProcessFailure),
            callbacks=callbacks,
            gc_after_trial=gc_after_trial,
            show_progress_bar=show_progress_bar,
        )
        if not as_processes or self._thread_local.in_optimize_loop:
            return loop(func)
        try:
            processes = TrialProcesses(self, func, n_jobs, keywords)
        except UnpicklableObjective as error:
            if keywords:
                raise InvalidError(str(error)) from None
            _logger.warning(f"Trials run in threads, as under Optuna, because {error}")
            return loop(func)
        self._fail_abandoned_trials()
        with processes:
            if n_jobs == 1:
                return loop(processes.run)
            self._loop_in_thread(functools.partial(loop, processes.run), processes)

    def _loop_in_thread(self, loop: Callable[[], None], processes: TrialProcesses) -> None:
        """Optuna's loop waits for its threads, so Ctrl-C would not end their trials."""
        raised: list[BaseException] = []
        ended = threading.Event()

        def run() -> None:
            try:
                loop()
            except BaseException as error:
                raised.append(error)
            finally:
                ended.set()

        threading.Thread(target=run, daemon=True).start()
        try:
            ended.wait()
        except BaseException:
            # The caller's own exception would collect the frames of every thread that raised it.
            processes.abort(KeyboardInterrupt())
            ended.wait()
            raise
        if raised:
            raise raised[0]

    def _fail_abandoned_trials(self) -> None:
        for trial in self.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            holder = trial.system_attrs.get(HOLDER_ATTRIBUTE)
            if holder is not None and not holders.may_be_alive(holder):
                _logger.warning(f"Trial {trial.number} has failed: its program was killed.")
                self.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)


def _with_our_study(make: Callable[..., optuna.Study]) -> Callable[..., Study]:
    @functools.wraps(make, assigned=("__name__", "__qualname__", "__doc__"))
    def make_ours(*arguments: Any, **keywords: Any) -> Study:
        # Optuna 4 also takes the sampler by position: second to create, and third to load.
        if len(arguments) < (2 if make is _create_study else 3) and keywords.get("sampler") is None:
            keywords["sampler"] = Sampler()
        plain = make(*arguments, **keywords)
        return Study(plain.study_name, plain._storage, plain.sampler, plain.pruner)

    return make_ours


create_study, load_study = _with_our_study(_create_study), _with_our_study(_load_study)
