"""Reads one experiment's records and files from its broker.

`Trial` and `Results` read through this. `Experiment` extends it with the calls that users make.
"""

from __future__ import annotations

import functools
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tunemq._errors import ErrorGroup, InvalidError, NotFoundError, SetupError, read_error_group
from tunemq._link import AnyPath, Link, holds_experiments
from tunemq._runtime.payload import Header, rebuild_params
from tunemq._runtime.unpickling import Unpickler
from tunemq._space import Space
from tunemq._transport.program import PROGRAM_KEYS, run_command, scratch_folder
from tunemq._transport.wire import Fields

_LOGS_PER_BATCH = 1000

States = str | Iterable[str] | None


def as_list(state: States) -> list[str]:
    return [state] if isinstance(state, str) else list(state or ())


def rank_zero_workers(detail: Fields) -> list[Fields]:
    return [attempt["workers"][0] for attempt in detail["attempts"] if attempt["workers"]]


def log_keys(detail: Fields) -> list[str]:
    """The keys of the logs that hold what a trial's attempts have printed."""
    return [worker["log"] for worker in rank_zero_workers(detail) if worker.get("log_bytes") != 0]


def objectives_of(spec: Mapping[str, Any]) -> list[str]:
    """The objectives' names in the order written. The first is the score."""
    listed = [names for key, names in spec.items() if key in ("minimize", "maximize") and names]
    return [name for names in listed for name in ([names] if isinstance(names, str) else names)]


def has_ended(status: Fields) -> bool:
    return status["state"] not in ("running", "paused")


def split_name_and_folder(
    name: AnyPath | None, folder: AnyPath | None
) -> tuple[str, AnyPath | None]:
    """Users may give a state folder in place of a name. The name is then empty."""
    if name is None or (isinstance(name, str) and (folder or not holds_experiments(name))):
        return name or "", folder
    if folder is not None:
        raise InvalidError("give the state folder once: in place of the name, or as dir")
    return "", name


class StoredExperiment:
    _is_current = False  # For one that an earlier release has pickled.

    def __init__(self, link: Link, status: Fields, space: Space) -> None:
        self.link = link
        self.name: str = status["name"]
        self.space = space
        self._id: str = status["id"]
        self._is_current = "revision" in status

    def load_space(self, with_objects: bool = False) -> None:
        """Reads from the payload how the parameters nest, and if asked what their labels mean."""
        if (header := self.header()) is None:
            return
        self.space.paths = dict(header.paths)
        if header.has_objects and with_objects:
            self._load_objects()

    def call(self, kind: str, /, **fields: object) -> Fields:
        """Sends any request of docs/protocol.md that is about one experiment."""
        with self.link.session(linger=True) as session:
            return session.call(kind, experiment=self._id, **fields)

    def status(self, wait: float = 0, *, analyse: bool = False) -> Fields:
        """As `tunemq status --json` prints it, once it has ended or after `wait` seconds.

        With `analyse`, it waits until `recommended`, `outlook` and the hints are up to date.
        """
        return self.call("status", wait=float(wait), **({"analyse": True} if analyse else {}))

    def definition(self, revision: int | None = None) -> Fields:
        """Its `spec` with every default, and under `asked` the domains that trials asked for."""
        wanted = {} if revision is None else {"revision": revision}
        return self.call("spec", all_keys=True, newest_keys=True, **wanted)

    def importances(self) -> dict[str, float]:
        """Each parameter's share in the score's variation, the largest first."""
        shares = self.call("importances")["importances"]
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    def errors(self) -> list[ErrorGroup]:
        """Its failures, grouped by cause. The most frequent come first."""
        return [read_error_group(group) for group in self.call("errors")["errors"]]

    def detail(self, number: int) -> Fields:
        """One trial's record, reports, attempts and checkpoints."""
        page = self.call("trials", **{"from": number}, limit=1, details=True)["trials"]
        if number < 0 or not page:
            raise NotFoundError(f"'{self.name}' has no trial {number}")
        detail: Fields = page[0]
        return detail

    def pages(self, kind: str, /, **fields: object) -> Iterator[Fields]:
        """Yields the `trials` or the `sets`, and holds only one page of them at a time."""
        start: int | None = 0
        with self.link.session(linger=True):
            while start is not None:
                page = self.call(kind, **{"from": start}, **fields)
                yield from page[kind]
                # An earlier release sends no `next`, and ends with an empty page.
                is_last = self._is_current or not page[kind]
                start = page.get("next", None if is_last else start + len(page[kind]))

    def require_current_broker(self, feature: str) -> None:
        """An earlier release would ignore a request's new fields, and so do something else."""
        if not self._is_current:
            raise SetupError(f"{feature} needs a broker of release 0.3.0 or later")

    def rebuild(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Turns a record's parameters into those that the function gets."""
        return rebuild_params(stored, self.space.paths, self.space.objects)

    def pull(self, number: int, *flags: str) -> Path:
        """Runs `tunemq pull` into a new folder, so that this package needs no zstd library."""
        folder = scratch_folder(f"trial-{number}-")
        self.run_command("pull", number, folder, *flags)
        return folder

    def run_command(self, command: str, *words: object) -> str:
        """Runs a command of the `tunemq` program on this experiment, and returns what it prints."""
        with self.link.session(linger=True):
            return run_command(command, self._id, *words, *self.link.flags)

    def logs(self, state: States = None) -> Iterator[tuple[int, str]]:
        """Yields each trial's number and output, in order, and holds only a few logs at a time."""
        self.require_current_broker("logs")
        with self.link.blobs() as blobs:
            details = self.pages("trials", details=True, **self.filters(state))
            trials = ((detail["record"]["trial"], log_keys(detail)) for detail in details)
            while batch := list(itertools.islice(trials, _LOGS_PER_BATCH)):
                texts = blobs.read_logs([key for _, keys in batch for key in keys])
                for number, keys in batch:
                    yield number, "".join(itertools.islice(texts, len(keys)))

    def pull_all(self, folder: AnyPath, state: States = None) -> Path:
        """Copies each trial's artifacts into `folder/N/`, and returns the folder."""
        path = Path(folder).expanduser().absolute()
        self.run_command("pull", "all", path, *(f"--state={one}" for one in as_list(state)))
        return path

    def filters(self, state: States, revision: int | None = None) -> Fields:
        """The fields with which a request for trials leaves out the others."""
        fields: Fields = {} if state is None else {"states": as_list(state)}
        fields |= {} if revision is None else {"revision": revision}
        if fields:
            self.require_current_broker("a filter")
        return fields

    def rerun_command(self, record: Fields) -> str | None:
        """The shell command that runs a trial again, if there is one."""
        if len(record.get("schedule") or []) > 1 or not self._runs_on_agents:
            return None
        return self.link.exact_command("try", "--name", self.name, "--trial", record["trial"])

    def header(self) -> Header | None:
        """The first line of its payload. None if it has no payload."""
        if (payload := self.call("spec").get("payload")) is None:
            return None
        start = b""
        with self.link.blobs() as blobs:
            for chunk in blobs.download(payload):
                start += chunk
                if b"\n" in chunk:
                    break
        return Header.decode(start.partition(b"\n")[0])

    @functools.cached_property
    def _runs_on_agents(self) -> bool:
        return bool(self.call("spec")["spec"].keys() & PROGRAM_KEYS)

    def _load_objects(self) -> None:
        with self.link.blobs() as blobs, tempfile.TemporaryFile() as file:
            file.writelines(blobs.download(self.call("spec")["payload"]))
            file.seek(0)
            file.readline()
            try:
                self.space.objects = Unpickler(file).load()
            except Exception as error:
                raise InvalidError(
                    f"the objects in the space of '{self.name}' cannot be loaded ({error!r}); "
                    "supply them afresh with params="
                ) from None
