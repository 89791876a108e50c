"""Sends an experiment to a broker: its spec, its payload and a snapshot of its folder."""

from __future__ import annotations

import hashlib
import inspect
import os
import shlex
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from tunemq._errors import InvalidError, flags_to_keywords
from tunemq._link import AnyPath, Link
from tunemq._payload import Header
from tunemq._pickling import import_folders, name_of, unwrapped, write_payload
from tunemq._program import check_spec, run_command, spec_keys
from tunemq._session import new_key
from tunemq._space import Space
from tunemq._wire import Fields, to_json

# Larger files are assumed to be data and are not hashed, which would slow every start.
_LARGEST_PROGRAM = 32 << 20


def objectives_of(spec: Mapping[str, Any]) -> list[str]:
    """The objectives' names in the order written. The first is the score."""
    listed = [names for key, names in spec.items() if key in ("minimize", "maximize") and names]
    return [name for names in listed for name in ([names] if isinstance(names, str) else names)]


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
        for key, value in spec.items():
            _check_keyword(key, value)
        return cls(spec, space)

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
        flags = [f"--points={os.path.expanduser(file)}", "--samples=0"]
        if encoding is not None:
            flags.append(f"--encoding={encoding}")
        checked = check_spec(self.full_spec(), *flags)
        # The program names a spec after its file, and sets `trials` to the number of points.
        del checked["spec"]["name"]
        stated = {key: self.spec[key] for key in ("name", "trials") if key in self.spec}
        self.spec = checked["spec"] | stated
        return [flags_to_keywords(warning) for warning in checked["warnings"]]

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
        write_payload(file, header, objects, self.trainable, self.workdir if self._ships else None)

    def send(self, link: Link, payload: IO[bytes]) -> Fields:
        """Returns the broker's reply."""
        spec, request = self.full_spec(), dict(self.request)
        with link.session() as session, link.blobs() as blobs:
            session.call("hello")  # Packing takes time, so find a wrong address or key first.
            if payload.tell():
                request["payload"] = blobs.upload(payload)
            if self._ships and "snapshot" not in request:
                with tempfile.TemporaryDirectory() as folder:
                    archive = Path(folder, "snapshot")
                    run_command("snapshot", self.workdir, archive)
                    with archive.open("rb") as file:
                        request["snapshot"] = blobs.upload(file)
            programs = self._hash_programs()
            return session.call("submit", key=new_key(), spec=spec, programs=programs, **request)

    def resolve_workdir(self, link: Link) -> None:
        """Trials on this machine work in place, and those on a fleet in a snapshot."""
        self.spec["workdir"] = str(self.workdir)
        self.spec.setdefault("ship", not link.is_local)
        if link.is_local and not self.workdir.is_dir():
            raise InvalidError(f"workdir: there is no folder {self.workdir}")

    @property
    def _ships(self) -> bool:
        return bool(self.spec.get("ship"))

    def _hash_programs(self) -> dict[str, str]:
        """The broker compares these hashes on a resume, and warns if the code has changed."""
        try:
            if self.trainable is not None:
                source = inspect.getsource(unwrapped(self.trainable))
                return {name_of(self.trainable): hashlib.sha256(source.encode()).hexdigest()}
            command = self.spec.get("command", [])
            words = shlex.split(command) if isinstance(command, str) else map(str, command)
            files = {word: os.path.join(self.workdir, word) for word in words}
            return {
                word: hashlib.sha256(Path(file).read_bytes()).hexdigest()
                for word, file in files.items()
                if os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_PROGRAM
            }
        except (OSError, TypeError, ValueError):
            return {}
