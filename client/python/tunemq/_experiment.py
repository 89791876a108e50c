"""`Experiment`: the handle with which a user steers and reads a submitted experiment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tunemq._link import Link
from tunemq._results import Results, Trial, read_results, read_trials
from tunemq._session import new_key
from tunemq._space import Space
from tunemq._stored import StoredExperiment
from tunemq._wire import Fields

_SECONDS_PER_POLL = 5.0


class Experiment(StoredExperiment):
    """Steers and reads an experiment. Callbacks get one, and `Tuner.submit` returns one."""

    @classmethod
    def open(cls, link: Link, name: str, with_objects: bool = False) -> Experiment:
        """Finds a stored experiment by its name. See `load_space` for `with_objects`."""
        with link.session(linger=True) as session:
            experiment = cls(link, session.call("status", experiment=name), Space(None))
            experiment.load_space(with_objects)
        return experiment

    def events(self, after: int = 0) -> Iterator[Fields]:
        """Each event whose `seq` is above `after`, with no gap, until the experiment ends."""
        with self.link.session():
            while True:
                page = self.call("events", after=after, wait=_SECONDS_PER_POLL)
                yield from page["events"]
                after += len(page["events"])
                if page["ended"]:
                    return

    def add(self, *params: Mapping[str, object]) -> list[int]:
        """Adds whole parameter sets, which run before the searcher's. Returns their numbers."""
        sets = [self.space.store(one) for one in params]
        return list(self.call("add_trials", key=new_key(), params=sets)["trials"])

    def stop_trial(self, number: int) -> None:
        """Cancels one trial."""
        self.call("stop_trial", trial=number)

    def close(self) -> None:
        """Creates no more trials. The experiment completes when the present ones have ended."""
        self.call("control", action="close")

    def cancel(self) -> None:
        """Ends all trials now."""
        self.call("control", action="cancel")

    def trials(self) -> list[Trial]:
        """All trials as they stand now, by number."""
        return read_trials(self)

    def results(self) -> Results:
        """What it has found so far."""
        return read_results(self)
