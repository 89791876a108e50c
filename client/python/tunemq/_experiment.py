"""A handle on one experiment at a broker."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tunemq._errors import ErrorGroup, InvalidError, NotFoundError, read_error_group
from tunemq._link import AnyPath, Link, holds_experiments
from tunemq._payload import Header, rebuild_params
from tunemq._program import run_command
from tunemq._results import Results, Trial
from tunemq._session import new_key
from tunemq._space import Space
from tunemq._unpickling import Unpickler
from tunemq._wire import Fields

_LONGEST_WAIT = 5.0


def has_ended(status: Fields) -> bool:
    return status["state"] not in ("running", "paused")


def locate(name: AnyPath | None, folder: AnyPath | None) -> tuple[str, AnyPath | None]:
    """The experiment's name and its folder, where the first may be given as the second."""
    if name is None or (isinstance(name, str) and (folder or not holds_experiments(name))):
        return name or "", folder
    if folder is not None:
        raise InvalidError("give the state folder once: in place of the name, or as dir")
    return "", name


@functools.cache
def _downloads() -> str:
    folder = tempfile.mkdtemp(prefix="tunemq-")
    owner = os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return folder


class Experiment:
    """Steers and reads an experiment. Callbacks get one."""

    def __init__(self, link: Link, status: Fields, space: Space) -> None:
        self.link = link
        self.name: str = status["name"]
        self.space = space
        self._id: str = status["id"]

    @classmethod
    def open(cls, link: Link, name: str, with_objects: bool = False) -> Experiment:
        """Learns the nesting of the stored space, and if asked its objects, from the payload."""
        with link.session(linger=True) as session:
            experiment = cls(link, session.call("status", experiment=name), Space(None))
            if header := experiment.header():
                experiment.space.paths = dict(header.paths)
            if header and header.has_objects and with_objects:
                experiment._load_objects()
        return experiment

    def call(self, kind: str, /, **fields: object) -> Fields:
        """Any request of docs/protocol.md that is about one experiment."""
        with self.link.session(linger=True) as session:
            return session.call(kind, experiment=self._id, **fields)

    def status(self, wait: float = 0) -> Fields:
        """As `tunemq status --json` prints it, once it has ended or after `wait` seconds."""
        return self.call("status", wait=float(wait))

    def events(self, after: int = 0) -> Iterator[Fields]:
        """Each event whose `seq` is above `after`, with no gap, until the experiment ends."""
        with self.link.session():
            while True:
                page = self.call("events", after=after, wait=_LONGEST_WAIT)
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
        found: list[Trial] = []
        while page := self.call("trials", **{"from": len(found)}, details=True)["trials"]:
            found += [Trial(self, detail["record"], detail) for detail in page]
        return found

    def errors(self) -> list[ErrorGroup]:
        return [read_error_group(group) for group in self.call("errors")["errors"]]

    def results(self) -> Results:
        with self.link.session(linger=True):
            # The trials come last, so that they include all that the others name.
            status, front = self.status(), self.call("front")["trials"]
            errors, trials = self.errors(), self.trials()
        best = trials[status["best"]["trial"]] if status["best"] else None
        on_front = [trials[record["trial"]] for record in front]
        return Results(
            status["name"], status["state"], status["reason"], trials, on_front, errors, best
        )

    def detail(self, number: int) -> Fields:
        page = self.call("trials", **{"from": number}, limit=1, details=True)["trials"]
        if number < 0 or not page:
            raise NotFoundError(f"'{self.name}' has no trial {number}")
        detail: Fields = page[0]
        return detail

    def rebuild(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        return rebuild_params(stored, self.space.paths, self.space.objects)

    def pull(self, number: int, *flags: str) -> Path:
        """The program unpacks archives, which spares this package a zstd library."""
        folder = tempfile.mkdtemp(prefix=f"trial-{number}-", dir=_downloads())
        with self.link.session(linger=True):
            run_command("pull", self._id, number, folder, *flags, *self.link.flags)
        return Path(folder)

    def header(self) -> Header | None:
        if (payload := self.call("spec").get("payload")) is None:
            return None
        start = b""
        with self.link.blobs() as blobs:
            for chunk in blobs.chunks(payload):
                start += chunk
                if b"\n" in chunk:
                    break
        return Header.decode(start.partition(b"\n")[0])

    def _load_objects(self) -> None:
        with self.link.blobs() as blobs, tempfile.TemporaryFile() as file:
            file.writelines(blobs.chunks(self.call("spec")["payload"]))
            file.seek(0)
            file.readline()
            try:
                self.space.objects = Unpickler(file).load()
            except Exception as error:
                raise InvalidError(
                    f"the objects in the space of '{self.name}' cannot be loaded ({error!r}); "
                    "supply them afresh with params="
                ) from None
