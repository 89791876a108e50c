"""Hashes a function and all that it uses, part by part, so that a broker can name what changed.

A pickle's bytes cannot serve: they hold line numbers, addresses, and sets in an order that differs
from process to process. So this follows the same objects, and hashes only what they mean.
"""

from __future__ import annotations

import argparse
import collections
import functools
import hashlib
import marshal
import sys
import types
import warnings
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import cloudpickle

from tunemq._packing import bytecode
from tunemq._packing.arrays import array_parts
from tunemq._packing.modules import LocalModules, is_installed
from tunemq._runtime.payload import Objects

_ATOMS = frozenset({type(None), type(...), bool, int, float, complex, str, bytes})
# The last version of marshal that writes equal values alike, whichever of them are one object.
_MARSHAL_VERSION = 2
# A generator's state differs in each process unless it has a seed, and moves on with each draw.
_RANDOM_MODULES = ("random", "numpy.random")
_CYCLE = b"cycle"


def fingerprints(
    trainable: object, objects: Objects, workdir: Path, embedded: Collection[str]
) -> dict[str, str]:
    """A hash for each function, class, local module and bound value, by a name for the user.

    `embedded` names the modules whose functions travel by value, as those of a script do.
    """
    hasher = _Hasher(workdir, {"__main__", *embedded})
    while isinstance(trainable, functools.partial):
        for name, value in [*enumerate(trainable.args, 1), *trainable.keywords.items()]:
            hasher.add_part(f"argument {name}", value)
        trainable = trainable.func
    if isinstance(trainable, (types.FunctionType, type)):
        hasher.digest(trainable)
    else:
        owner = getattr(trainable, "__self__", trainable)
        hasher.add_part(f"object {type(owner).__qualname__}", trainable)
    for name, labelled in objects.items():
        for label, value in labelled.items():
            hasher.add_part(f"value {label} of params.{name}", value)
    return hasher.finish()


def _hash(*pieces: Any) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        data = piece.encode(errors="surrogatepass") if isinstance(piece, str) else piece
        digest.update(b"%d:" % len(data))
        digest.update(data)
    return digest.digest()


class _Hasher:
    """A function, class or variable is a part of its own, and others' hashes hold only its name."""

    def __init__(self, workdir: Path, by_value: set[str]) -> None:
        self._by_value = by_value
        self._modules = LocalModules(workdir)
        self._parts: dict[str, set[bytes]] = collections.defaultdict(set)
        self._unhashed_definitions: list[tuple[str, Any]] = []
        # By id. Each object is kept too, so that its id is not used again.
        self._known: dict[int, tuple[object, bytes]] = {}

    def add_part(self, name: str, value: object) -> None:
        self._hash_part(name, self.digest, value)

    def finish(self) -> dict[str, str]:
        while self._unhashed_definitions:
            name, thing = self._unhashed_definitions.pop()
            hash_body = self._class_body if isinstance(thing, type) else self._function_body
            self._hash_part(name, hash_body, thing)
        parts = {name: _hash(*sorted(found)).hex() for name, found in self._parts.items()}
        return parts | self._modules.hashes

    def digest(self, thing: Any) -> bytes:
        kind = type(thing)
        if kind in _ATOMS or (kind in (list, tuple) and _ATOMS.issuperset(map(type, thing))):
            return _hash(marshal.dumps(thing, _MARSHAL_VERSION))
        if id(thing) not in self._known:
            self._known[id(thing)] = thing, _CYCLE
            self._known[id(thing)] = thing, self._digest_anew(thing)
        return self._known[id(thing)][1]

    def _hash_part(self, name: str, hash_thing: Callable[[Any], bytes], thing: object) -> None:
        try:
            self._parts[name].add(hash_thing(thing))
        except Exception as error:  # It may still be pickled, so this must not stop the run.
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else repr(error)
            warnings.warn(f"tunemq will not notice changes to the {name}: {cause}", stacklevel=1)

    def _digest_anew(self, thing: Any) -> bytes:
        kind = type(thing)
        if kind in (list, tuple):
            return _hash(kind.__name__, *map(self.digest, thing))
        if kind is dict:
            return self._dict(thing)
        if kind in (set, frozenset):
            return _hash("set", *sorted(map(self.digest, thing)))
        if kind in (bytearray, memoryview):
            return _hash("bytes", thing if kind is bytearray or thing.contiguous else bytes(thing))
        if isinstance(thing, types.ModuleType):
            self._modules.add_loaded(thing)
            return _hash("module", thing.__name__)
        if isinstance(thing, (types.FunctionType, type)):
            return self._definition(thing)
        if isinstance(thing, types.CodeType):
            return self._code(thing)
        return _hash(self.digest(kind), self._state(thing))

    def _dict(self, entries: dict[Any, Any]) -> bytes:
        """Its order does not count, since a dict that is built from a set has no stable one."""
        if _ATOMS.issuperset(map(type, entries)) and _ATOMS.issuperset(map(type, entries.values())):
            pairs = [marshal.dumps(pair, _MARSHAL_VERSION) for pair in entries.items()]
        else:
            pairs = [self.digest(key) + self.digest(value) for key, value in entries.items()]
        return _hash("dict", b"".join(sorted(pairs)))

    def _state(self, thing: Any) -> bytes:
        """Hashes what pickle would store of an object."""
        kind = type(thing)
        if f"{kind.__module__}.".startswith(tuple(f"{name}." for name in _RANDOM_MODULES)):
            return b""
        if (parts := array_parts(thing)) is not None:
            return self.digest(parts)
        reduce = cloudpickle.Pickler.dispatch_table.get(kind)
        try:
            reduced = reduce(thing) if reduce else thing.__reduce_ex__(4)
        except Exception:
            return b""  # The payload was pickled without it, so trials do not get it.
        if isinstance(reduced, str):  # It is pickled by name, as a function with a cache is.
            return self.digest([reduced, getattr(thing, "__wrapped__", None)])
        make, arguments, state, items, entries = (*reduced, None, None, None)[:5]
        if isinstance(thing, (set, frozenset)):
            arguments = set(thing)
        return self.digest([make, arguments, state, list(items or ()), dict(entries or ())])

    def _definition(self, thing: Any) -> bytes:
        """Notes a function or class as a part, or its module if trials import it from there."""
        is_class = isinstance(thing, type)
        module = sys.modules.get(thing.__module__)
        found = functools.reduce(
            lambda scope, name: getattr(scope, name, None), thing.__qualname__.split("."), module
        )
        if module is not None and found is thing and thing.__module__ not in self._by_value:
            self._modules.add_loaded(module)
            return _hash(thing.__module__, thing.__qualname__)
        if not is_class and is_installed(thing.__code__.co_filename):
            return self._function_body(thing)
        if is_class and _is_from_library(module):
            return _hash(thing.__module__, thing.__qualname__)
        name = f"{'class' if is_class else 'function'} {thing.__qualname__}"
        name = name.replace(".<locals>", "")
        self._unhashed_definitions.append((name, thing))
        return _hash(name)

    def _class_body(self, kind: type) -> bytes:
        members = {}
        for name, member in vars(kind).items():
            if isinstance(member, types.FunctionType) and member.__name__ == name:
                members[name] = self._function_body(member)
            # The others with such names are the bookkeeping of Python and of libraries.
            elif not name.startswith(("__", "_abc_")):
                members[name] = self.digest(member)
        return self.digest([kind.__bases__, members])

    def _function_body(self, function: types.FunctionType) -> bytes:
        if is_installed(function.__code__.co_filename):
            # A library's wrapper around the user's function. Its own code is not the user's.
            inner = getattr(function, "__wrapped__", None) or bytecode.closure(function)
            return self.digest([function.__qualname__, inner])
        for module, members, level in bytecode.imports(function):
            self._modules.add_import(
                module, members, level, function.__globals__.get("__package__")
            )
        used, attributes = {}, bytecode.attributes_read(function)
        for name, value in bytecode.variables(function).items():
            if isinstance(value, (types.FunctionType, type, types.ModuleType)):
                used[name] = self.digest(value)
            elif not name.startswith("__"):  # Such as `__file__`, which changes with the folder.
                self._add_variable(name, value, attributes.get(name, {None}))
        defaults = [function.__defaults__, function.__kwdefaults__]
        return self.digest([function.__code__, defaults, used])

    def _add_variable(self, name: str, value: object, attributes: set[str | None]) -> None:
        # A script's arguments also hold its budget, which must not count unless a trial reads it.
        is_arguments = type(value) in (argparse.Namespace, types.SimpleNamespace)
        if is_arguments and attributes <= vars(value).keys():
            for attribute in attributes:
                self.add_part(f"variable {name}.{attribute}", getattr(value, str(attribute)))
        else:
            self.add_part(f"variable {name}", value)

    def _code(self, code: types.CodeType) -> bytes:
        counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
        return self.digest([counts, code.co_varnames, bytecode.instructions(code)])


def _is_from_library(module: types.ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return False
    return (file := getattr(module, "__file__", None)) is None or is_installed(file)
