"""Pickles a function into a payload. If that fails, it names the variable that is at fault."""

from __future__ import annotations

import functools
import importlib
import inspect
import io
import linecache
import sys
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import cloudpickle

from tunemq._errors import InvalidError
from tunemq._packing.bytecode import variables
from tunemq._packing.modules import is_installed
from tunemq._runtime.payload import Header, Objects

# The search for what cannot be pickled looks at this many parts of one object, and goes this deep.
_MOST_SEARCHED = 1000
_DEEPEST_SEARCH = 50
_CLASS_MACHINERY = ("__dict__", "__weakref__", "_abc_impl")


def import_folders(workdir: Path) -> list[str]:
    """What the user has on `sys.path` beyond the installation, such as the script's folder."""
    folders = [Path(entry).absolute() for entry in sys.path if isinstance(entry, str)]
    return [
        str(folder.relative_to(workdir) if folder.is_relative_to(workdir) else folder)
        for folder in folders
        if not is_installed(str(folder)) and folder.exists()
    ]


class _BasePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also takes a lazy package, which stands in `sys.modules` as an object of its own class."""

    def reducer_override(self, thing: object) -> Any:
        is_lazy = isinstance(thing, types.ModuleType) and type(thing) is not types.ModuleType
        if is_lazy and sys.modules.get(name := vars(thing).get("__name__", "")) is thing:
            return importlib.import_module, (name,)
        return super().reducer_override(thing)


class _Pickler(_BasePickler):
    """Records what it pickles of `__main__`, and pickles by value the modules that trials lack."""

    def __init__(self, file: IO[bytes], shipped: Path | None) -> None:
        super().__init__(file)
        self.script: dict[str, object] = {}
        self.sources: dict[str, list[str]] = {}
        self.embedded: list[types.ModuleType] = []
        self._shipped = shipped
        self._seen = {"__main__", *cloudpickle.list_registry_pickle_by_value()}

    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, (types.FunctionType, type)):
            self._embed_if_needed(thing.__module__)
            if getattr(sys.modules["__main__"], thing.__qualname__, None) is thing:
                self.script[thing.__qualname__] = thing
        elif isinstance(thing, types.ModuleType):
            self._embed_if_needed(thing.__name__)
        elif isinstance(thing, types.CodeType):
            return self._reduce_code(thing)
        return super().reducer_override(thing)

    def _reduce_code(self, code: types.CodeType) -> Any:
        """Keeps the code's file name, which cloudpickle 3.1.3 drops, and records its source."""
        file = code.co_filename
        if file not in self.sources and not is_installed(file):
            linecache.checkcache(file)
            self.sources[file] = linecache.getlines(file)
        make, arguments = self.dispatch_table[types.CodeType](code)
        return make, tuple(file if part == "<dynamic-code>" else part for part in arguments)

    def _embed_if_needed(self, name: str) -> None:
        if name in self._seen or name not in sys.modules:
            return
        self._seen.add(name)
        module = sys.modules[name]
        file = getattr(module, "__file__", None)
        if not file or not file.endswith(".py") or is_installed(file):
            return
        if self._cannot_be_imported_by_trials(name, Path(file)):
            cloudpickle.register_pickle_by_value(module)
            self.embedded.append(module)

    def _cannot_be_imported_by_trials(self, name: str, file: Path) -> bool:
        top = name.partition(".")[0]
        if not any(finder.find_spec(top, None) for finder in sys.meta_path):
            return True  # It was loaded from a path.
        script = getattr(sys.modules["__main__"], "__file__", None)
        beside_script = script is not None and file.is_relative_to(Path(script).absolute().parent)
        return (
            beside_script and self._shipped is not None and not file.is_relative_to(self._shipped)
        )


def write_payload(
    file: IO[bytes], header: Header, objects: Objects, trainable: object, shipped: Path | None
) -> set[str]:
    """Returns the names of the modules that it has pickled by value.

    `shipped` is the folder of which agents get a snapshot, if they get one.
    """
    file.write(header.encode())
    pickler = _Pickler(file, shipped)
    try:
        pickler.dump(objects)
        pickler.dump(trainable)
        pickler.dump((dict(pickler.script), dict(pickler.sources)))
        return set(cloudpickle.list_registry_pickle_by_value())
    except OSError:
        raise
    except Exception as error:
        raise InvalidError(_explain_failure(error, objects, trainable)) from None
    finally:
        for module in pickler.embedded:
            cloudpickle.unregister_pickle_by_value(module)


def name_of(trainable: Any) -> str:
    return str(unwrapped(trainable).__qualname__)


def unwrapped(trainable: Any) -> Any:
    """The function or class that a partial calls, or the class of a callable object."""
    while isinstance(trainable, functools.partial):
        trainable = trainable.func
    return trainable if hasattr(trainable, "__qualname__") else type(trainable)


class _Discard(io.RawIOBase):
    def write(self, data: Any) -> int:
        return memoryview(data).nbytes


def is_unpicklable(thing: object) -> bool:
    try:
        _BasePickler(_Discard()).dump(thing)
    except Exception:
        return True
    return False


def _explain_failure(error: Exception, objects: Objects, trainable: object) -> str:
    subjects = [
        (f"the value {label} of the parameter '{name}'", thing)
        for name, labelled in objects.items()
        for label, thing in labelled.items()
    ]
    failing = [
        pair for pair in [*subjects, (name_of(trainable), trainable)] if is_unpicklable(pair[1])
    ]
    if not failing:
        return f"{name_of(trainable)} cannot be pickled: {error}"
    subject, thing = failing[0]
    too_deep = isinstance(error, RecursionError) or isinstance(error.__cause__, RecursionError)
    trail, culprit = _find_culprit(thing, {id(thing)}, too_deep) or ([], thing)
    where = "it " + ", which ".join(trail) + ", and that" if trail else "it"
    kind = type(culprit)
    cause = "which is nested too deeply" if too_deep else f"({error})"
    return (
        f"{subject} cannot be pickled: {where} is a {kind.__module__}.{kind.__qualname__} "
        f"{cause}. Create it inside the function, or in a module that the function imports."
    )


def _find_culprit(thing: object, seen: set[int], too_deep: bool) -> tuple[list[str], object] | None:
    """Returns the steps from `thing` to the innermost part that cannot be pickled, and that part.

    `seen` holds the objects on the way here. None means that `thing` fails only because it refers
    to one of them. If the trouble is depth, no part is at fault, so the search ends at a variable.
    """
    holds_variables = isinstance(thing, (functools.partial, types.MethodType, types.FunctionType))
    if len(seen) > _DEEPEST_SEARCH or (too_deep and not holds_variables):
        return [], thing
    blamed_above = False
    for count, (relation, part) in enumerate(_parts(thing)):
        if count == _MOST_SEARCHED:
            break
        if id(part) in seen:
            blamed_above = blamed_above or (part is not thing and is_unpicklable(part))
        elif is_unpicklable(part):
            if found := _find_culprit(part, seen | {id(part)}, too_deep):
                return [relation, *found[0]], found[1]
            blamed_above = True
    return None if blamed_above else ([], thing)


def _parts(thing: Any) -> Iterator[tuple[str, object]]:
    """What pickling `thing` would pickle too, each with words for how `thing` holds it."""
    if isinstance(thing, functools.partial):
        yield from ((f"binds the argument '{key}'", part) for key, part in thing.keywords.items())
        yield from ((f"binds argument {place}", part) for place, part in enumerate(thing.args, 1))
        yield f"calls {name_of(thing.func)}", thing.func
    elif isinstance(thing, types.MethodType):
        yield "belongs to 'self'", thing.__self__
    elif isinstance(thing, types.FunctionType):
        yield from (
            (f"uses the variable '{name}'", part) for name, part in variables(thing).items()
        )
        for name, parameter in inspect.signature(thing, follow_wrapped=False).parameters.items():
            yield f"has a default for '{name}'", parameter.default
    elif isinstance(thing, Mapping):
        yield from ((f"has the key {key!r}", part) for key, part in thing.items())
    elif isinstance(thing, (list, tuple, set)):
        yield from ((f"has item {place}", part) for place, part in enumerate(thing))
    elif hasattr(thing, "__dict__"):
        attributes = {k: v for k, v in vars(thing).items() if k not in _CLASS_MACHINERY}
        yield from ((f"has the attribute '{name}'", part) for name, part in attributes.items())
        kinds = thing.__bases__ if isinstance(thing, type) else [type(thing)]
        yield from ((f"is of the class {kind.__qualname__}", kind) for kind in kinds)
