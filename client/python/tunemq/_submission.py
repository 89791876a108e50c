"""Sends an experiment to a broker: its spec, its payload and a snapshot of its folder."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from tunemq._errors import InvalidError, flags_to_keywords
from tunemq._link import AnyPath, Link
from tunemq._packing.fingerprints import fingerprints
from tunemq._packing.items import write_iterables
from tunemq._packing.modules import LocalModules
from tunemq._packing.pickling import import_folders, name_of, write_payload
from tunemq._runtime.payload import Header
from tunemq._space import Space
from tunemq._stored import objectives_of
from tunemq._transport.blobs import BlobClient
from tunemq._transport.program import check_spec, prepare_spec, run_command, spec_keys
from tunemq._transport.session import new_key
from tunemq._transport.wire import Fields, to_json

_ITEM_KEYS = {"each", "glob", "columns"}


def _check_keyword(key: str, value: object) -> None:
    """Refuses a value that cannot be sent. If its key is unknown too, that is the error raised."""
    try:
        to_json(value)
    except (TypeError, ValueError) as error:
        if key not in spec_keys():
            check_spec({key: None})  # This raises, and suggests the nearest key.
        raise InvalidError(f"{key}: {error}") from None


@dataclass(repr=False)  # The spec's `env` may hold tokens.
class Submission:
    """All that a `submit` request needs, gathered before a broker is started."""

    spec: Fields
    """Without `function`, which follows from `trainable`."""
    space: Space
    trainable: Any = None
    stepping: Fields = field(default_factory=dict)
    request: Fields = field(default_factory=dict)
    """More fields of the request, such as `fresh`, or a stored `payload` that stays."""
    item_flags: list[str] = field(default_factory=list)
    """They tell the program where the items are that the spec does not hold."""
    tracks_changes: bool = True
    """Whether it may be resumed, so that the function and its data are worth hashing."""
    _fingerprints: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_keywords(
        cls, params: Mapping[str, object] | None, keys: Mapping[str, Any]
    ) -> Submission:
        spec = {key: value for key, value in keys.items() if value is not None}
        space = Space(params, carries_data="command" not in spec and "script" not in spec)
        if space.spec:
            spec["params"] = space.spec
        if isinstance(initial := spec.get("initial"), (Mapping, list, tuple)):
            sets = [initial] if isinstance(initial, Mapping) else initial
            spec["initial"] = [space.store(s) if isinstance(s, Mapping) else s for s in sets]
        files: dict[str, Path] = {}
        if isinstance(spec.get("each"), Mapping):
            spec["each"], files = write_iterables(spec["each"])
        for key, value in spec.items():
            _check_keyword(key, value)
        return cls(spec, space, item_flags=[f"--values={n}={file}" for n, file in files.items()])

    def full_spec(self) -> Fields:
        """A copy of the spec, with the key `function` if there is one."""
        if self.trainable is None:
            return dict(self.spec)
        function = {
            "name": name_of(self.trainable),
            "python": f"{sys.version_info.major}.{sys.version_info.minor}",
            "interpreter": sys.executable,
        }
        return self.spec | {"function": function}

    def add_points(self, file: AnyPath, encoding: str | None) -> list[str]:
        """Has the program read a file of parameter sets, as `--points` does. Returns warnings."""
        flags = [f"--points={os.path.abspath(os.path.expanduser(file))}"]
        if encoding is not None:
            flags.append(f"--encoding={encoding}")
        checked = check_spec(self.full_spec(), "--samples=0", *self.item_flags, *flags)
        if checked["spec"].get("columns"):
            self.item_flags += flags  # Its rows are too many for a spec, and become items.
        else:
            self.spec = self._with_stated_keys(checked["spec"])
        return [flags_to_keywords(warning) for warning in checked["warnings"]]

    @property
    def has_items(self) -> bool:
        return bool(self.item_flags) or any(self.spec.get(key) for key in _ITEM_KEYS)

    @property
    def workdir(self) -> Path:
        return Path(self.spec.get("workdir", ".")).expanduser().absolute()

    def write_payload(self, file: IO[bytes]) -> None:
        """Writes the payload, if one is needed. This comes before any broker is started."""
        space = self.space
        if self.trainable is None and ("payload" in self.request or not space.paths):
            return
        # Without a function, it only tells later readers how the parameters nest.
        objects = {} if self.trainable is None else space.objects
        header = Header(
            paths=space.paths,
            has_objects=bool(objects),
            objectives=objectives_of(self.spec),
            stepping=self.stepping,
            imports=[] if self.trainable is None else import_folders(self.workdir),
            arguments=[] if self.trainable is None else sys.argv[1:],
        )
        shipped = self.workdir if self._ships else None
        embedded = write_payload(file, header, objects, self.trainable, shipped)
        if self.trainable is not None and self.tracks_changes:
            self._fingerprints = fingerprints(self.trainable, objects, self.workdir, embedded)

    def hash_modules(self, stored_programs: Mapping[str, str]) -> None:
        """For a stored function that runs in place, and so imports its modules as they are now."""
        modules = LocalModules(self.workdir)
        modules.add_paths(stored_programs)
        self._fingerprints = modules.hashes

    def send(self, link: Link, payload: IO[bytes]) -> Fields:
        """Returns the broker's reply."""
        request = dict(self.request)
        with link.session() as session, link.blobs() as blobs:
            session.call("hello")  # Packing takes time, so find a wrong address or key first.
            prepared = self._prepare(blobs)
            if payload.tell():
                request["payload"] = blobs.upload(payload)
            if self._ships and "snapshot" not in request:
                with tempfile.TemporaryDirectory() as folder:
                    archive = Path(folder, "snapshot")
                    run_command("snapshot", self.workdir, archive)
                    with archive.open("rb") as file:
                        request["snapshot"] = blobs.upload(file)
            return session.call("submit", key=new_key(), **prepared, **request)

    def resolve_workdir(self, link: Link) -> None:
        """Trials on this machine work in place, and those on a fleet in a snapshot."""
        self.spec["workdir"] = str(self.workdir)
        self.spec.setdefault("ship", not link.is_local)
        if link.is_local and not self.workdir.is_dir():
            raise InvalidError(f"workdir: there is no folder {self.workdir}")

    @property
    def _ships(self) -> bool:
        return bool(self.spec.get("ship"))

    def _prepare(self, blobs: BlobClient) -> Fields:
        """The request's spec, and what the program makes of that: its hashes and its items."""
        spec = self.full_spec()
        hashes_files = bool(spec.keys() & {"command", "script"}) and "snapshot" not in self.request
        reads_items = self.has_items and "items" not in self.request
        if not hashes_files and not reads_items:
            return {"spec": spec, "programs": self._fingerprints}
        with tempfile.TemporaryDirectory() as folder:
            items = Path(folder, "items")
            flags = [*self.item_flags, f"--items={items}"] if reads_items else []
            prepared = prepare_spec(spec, *flags)
            fields = {"spec": spec, "programs": prepared["programs"] | self._fingerprints}
            if reads_items:
                with items.open("rb") as file:
                    fields["items"] = {"blob": blobs.upload(file), "count": prepared["items"]}
                fields["spec"] = self._with_stated_keys(prepared["spec"])
        return fields

    def _with_stated_keys(self, resolved: Fields) -> Fields:
        """The program names a spec after its file, and sets `trials` to the number of points."""
        stated = {key: self.spec[key] for key in ("name", "trials") if key in self.spec}
        return {key: value for key, value in resolved.items() if key != "name"} | stated
