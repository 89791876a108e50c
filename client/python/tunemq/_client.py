"""`Client`: reads and steers what a broker has beyond one experiment."""

from __future__ import annotations

import datetime
import json
from collections.abc import Iterator
from typing import Any, Literal

from tunemq._errors import InvalidError, SetupError
from tunemq._experiment import Experiment
from tunemq._link import AnyPath, Link
from tunemq._stored import States, as_list
from tunemq._transport.program import run_command
from tunemq._transport.wire import Fields

_SECONDS_PER_POLL = 5.0
_STATES = ("running", "paused", "completed", "failed", "cancelled")


class Client:
    """A fleet's broker, or a state folder. The arguments are those of `Tuner`.

    Replies are plain dicts and lists, as the command of the same name prints with `--json`.
    """

    def __init__(
        self, broker: str | None = None, *, dir: AnyPath | None = None, key: AnyPath | None = None
    ) -> None:
        self._link = Link(broker, dir, key)

    def experiment(self, name: str = "") -> Experiment:
        """The name may be left out if there is only one."""
        return Experiment.open(self._link, name)

    def experiments(self, *, owner: str | None = None, state: States = None) -> list[Fields]:
        """The status of each, with its `owner` and `size`, the oldest first."""
        states = as_list(state)
        if unknown := set(states) - set(_STATES):
            raise InvalidError(f"state is one of {', '.join(_STATES)}, not {min(unknown)!r}")
        return [
            status
            for status in self._call("list")["experiments"]
            if owner in (None, status.get("owner")) and (state is None or status["state"] in states)
        ]

    def compare(self, *names: str) -> Any:
        """What differs in the experiments' specs, what they found, and what they spent."""
        return self._run_for_json("compare", *names)

    def prune(
        self,
        older_than: str | float | datetime.timedelta,
        *,
        files_only: bool = False,
        dry_run: bool = False,
    ) -> Any:
        """Deletes the experiments that ended so long ago, such as `"30d"`, and that none needs.

        Returns them. A number is in seconds.
        """
        if isinstance(older_than, datetime.timedelta):
            older_than = older_than.total_seconds()
        age = older_than if isinstance(older_than, str) else f"{older_than:f}s"
        flags = ["--files-only"] * files_only + ["--dry-run"] * dry_run
        return self._run_for_json("prune", f"--older-than={age}", *flags)

    def agents(self) -> list[Fields]:
        """Each has `set_aside`: the experiments whose trials it gets none of for now, and why."""
        return list(self._call("agents")["agents"])

    def drain(self, agent: str, *, undo: bool = False) -> None:
        """Gives an agent no more work, so that it exits when its trials have ended."""
        self._call("drain", agent=agent, undo=undo)

    def demand(self) -> list[Fields]:
        """For each experiment: what a trial needs, how many run, and how many more could now."""
        return list(self._call("demand")["experiments"])

    def health(self) -> Fields:
        """`warnings` about the broker's stores, and whether one is so `full` that work waits."""
        return dict(self._hello("health")["health"])

    def identity(self) -> Fields:
        """The `name` and the `role` of this client's key."""
        hello = self._hello("identity")
        return {"name": hello["key_name"] or None, "role": hello["role"]}

    def audit(self, after: int = 0) -> Iterator[Fields]:
        """Who changed what, and when: each record whose `id` is above `after`, up to the latest."""
        with self._link.session(linger=True):
            while records := self._call("audit", after=after)["records"]:
                yield from records
                after = records[-1]["id"]

    def feed(self, after: int | Literal["now"] = 0, *, follow: bool = True) -> Iterator[Fields]:
        """The results of all experiments, each with an `id` and a `time`, from a cursor on.

        `"now"` is the moment of this call. With `follow`, it waits for more and never ends.
        The feed is capped, and `missed` counts the records that it dropped just before this one.
        """
        cursor = self._hello("a feed from now")["last_result"] if after == "now" else after
        return self._read_feed(cursor, follow)

    def _read_feed(self, after: int, follow: bool) -> Iterator[Fields]:
        with self._link.session(linger=True):
            while True:
                page = self._call("results", after=after, wait=_SECONDS_PER_POLL * follow)
                if not page["records"] and not follow:
                    return
                for record in map(json.loads, page["records"]):
                    yield record | {"missed": record["id"] - after - 1}
                    after = record["id"]

    def _hello(self, feature: str) -> Fields:
        if "health" not in (hello := self._call("hello")):
            raise SetupError(f"{feature} needs a broker of release 0.3.0 or later")
        return hello

    def _call(self, kind: str, /, **fields: object) -> Fields:
        with self._link.session(linger=True) as session:
            return session.call(kind, **fields)

    def _run_for_json(self, *words: str) -> Any:
        with self._link.session(linger=True):
            return json.loads(run_command(*words, "--json", *self._link.flags))
