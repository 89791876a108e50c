"""Reads one experiment's records and files from its broker.

`Trial` and `Results` read through this. `Experiment` extends it with the calls that users make.
"""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunemq._errors import ErrorGroup, InvalidError, NotFoundError, read_error_group
from tunemq._link import AnyPath, Link, holds_experiments
from tunemq._payload import Header, rebuild_params
from tunemq._program import PROGRAM_KEYS, run_command, scratch_folder
from tunemq._space import Space
from tunemq._unpickling import Unpickler
from tunemq._wire import Fields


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
    def __init__(self, link: Link, status: Fields, space: Space) -> None:
        self.link = link
        self.name: str = status["name"]
        self.space = space
        self._id: str = status["id"]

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

    def status(self, wait: float = 0) -> Fields:
        """As `tunemq status --json` prints it, once it has ended or after `wait` seconds."""
        return self.call("status", wait=float(wait))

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

    def all_details(self) -> list[Fields]:
        details: list[Fields] = []
        while page := self.call("trials", **{"from": len(details)}, details=True)["trials"]:
            details += page
        return details

    def rebuild(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Turns a record's parameters into those that the function gets."""
        return rebuild_params(stored, self.space.paths, self.space.objects)

    def pull(self, number: int, *flags: str) -> Path:
        """Runs `tunemq pull` into a new folder, so that this package needs no zstd library."""
        folder = scratch_folder(f"trial-{number}-")
        with self.link.session(linger=True):
            run_command("pull", self._id, number, folder, *flags, *self.link.flags)
        return folder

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
