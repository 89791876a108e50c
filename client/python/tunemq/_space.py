"""A space as Python code, written out in the spec's terms. The broker checks it."""

from __future__ import annotations

import contextlib
import difflib
import enum
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tunemq._errors import InvalidError
from tunemq._payload import Objects, identity

When = Mapping[str, object] | None

_KINDS = ("uniform", "loguniform", "int", "logint", "normal", "lognormal", "choice", "value")
_MODIFIERS = ("step", "weights", "when")
_LONGEST_LABEL = 80
_MOST_CONSTANT_ITEMS = 100


@dataclass(frozen=True)
class Domain:
    """The values that a parameter may take. `uniform`, `choice` and the like make one."""

    kind: str
    argument: Any
    modifiers: Mapping[str, Any] = field(default_factory=dict)


def _domain(kind: str, argument: object, **modifiers: object) -> Domain:
    return Domain(kind, argument, {k: v for k, v in modifiers.items() if v is not None})


def uniform(low: float, high: float, *, step: float | None = None, when: When = None) -> Domain:
    """Floats from `low` to `high`. With `when`, only where other parameters have those values."""
    return _domain("uniform", [low, high], step=step, when=when)


def loguniform(low: float, high: float, *, step: float | None = None, when: When = None) -> Domain:
    """Floats from `low` to `high`, on a logarithmic scale."""
    return _domain("loguniform", [low, high], step=step, when=when)


def integer(low: int, high: int, *, step: int | None = None, when: When = None) -> Domain:
    """Integers from `low` to `high`, both included."""
    return _domain("int", [low, high], step=step, when=when)


def loginteger(low: int, high: int, *, step: int | None = None, when: When = None) -> Domain:
    """Integers from `low` to `high`, both included, on a logarithmic scale."""
    return _domain("logint", [low, high], step=step, when=when)


def normal(mean: float, sigma: float, *, step: float | None = None, when: When = None) -> Domain:
    """Floats with this mean and standard deviation."""
    return _domain("normal", [mean, sigma], step=step, when=when)


def lognormal(mean: float, sigma: float, *, step: float | None = None, when: When = None) -> Domain:
    """Floats whose logarithm has this mean and standard deviation."""
    return _domain("lognormal", [mean, sigma], step=step, when=when)


def choice(
    values: Iterable[object] | Mapping[str, object],
    *,
    weights: Sequence[float] | None = None,
    when: When = None,
) -> Domain:
    """One of `values`. A dict maps labels to objects: trials get the object, records the label."""
    if isinstance(values, (str, set, frozenset)):
        raise InvalidError(f"a choice needs a list or a dict, not a {type(values).__name__}")
    listed = dict(values) if isinstance(values, Mapping) else list(values)
    return _domain("choice", listed, weights=weights, when=when)


def constant(value: object, *, when: When = None) -> Domain:
    """Always this value, even if it is a list or a dict."""
    return _domain("value", value, when=when)


def group(params: Mapping[str, object], *, when: When = None) -> Domain:
    """A nested dict of parameters. A plain dict is one too, but takes no `when`."""
    return _domain("params", params, when=when)


class Space:
    """`spec` is what the broker gets; `paths` and `objects` turn its parameter sets back."""

    def __init__(self, params: Mapping[str, object] | None, carries_data: bool = True) -> None:
        """A command cannot be given objects, so it is without `carries_data`."""
        if not isinstance(params, Mapping | None):
            raise InvalidError(f"params must be a dict, not a {type(params).__name__}")
        self._carries_data = carries_data
        self.paths: dict[str, list[str]] = {}
        self.objects: Objects = {}
        self._conditions: list[tuple[dict[str, Any], str]] = []
        self.spec = self._write_group(params or {}, [])
        for form, prefix in self._conditions:
            form["when"] = self._write_condition(form["when"], prefix)

    def store(self, params: Mapping[str, object], prefix: str = "") -> dict[str, object]:
        """A parameter set as the broker takes it: flat, with labels in place of objects."""
        stored: dict[str, object] = {}
        for key, value in params.items():
            name = f"{prefix}{key}"
            is_group = any(other.startswith(f"{name}.") for other in self.paths)
            if is_group and isinstance(value, Mapping):
                stored |= self.store(value, f"{name}.")
            else:
                stored[name] = self._store_value(name, value)
        return stored

    def _store_value(self, name: str, value: object) -> object:
        objects = self.objects.get(name, {})
        for key, known in objects.items():
            if known is value:
                return json.loads(key)
        stored = _stand_in(value)[0]
        # An equal copy, such as a tuple that is written out again. Arrays do not compare by ==.
        if stored is not None and identity(stored) not in objects:
            for key, known in objects.items():
                if type(known) is type(value) and _stand_in(known)[0] == stored:
                    with contextlib.suppress(TypeError, ValueError):
                        if known == value:
                            return json.loads(key)
        return stored

    def _write_group(self, params: Mapping[str, object], path: list[str]) -> dict[str, object]:
        for key in params:
            if not isinstance(key, str):
                raise InvalidError(
                    f"params.{'.'.join([*path, repr(key)])}: a parameter's name must be text; "
                    "for a dict that is a value, write tunemq.constant(...)"
                )
        return {key: self._write(_as_domain(value), [*path, key]) for key, value in params.items()}

    def _write(self, domain: Domain, path: list[str]) -> dict[str, object]:
        name = ".".join(path)
        argument = domain.argument
        if domain.kind == "params":
            if isinstance(argument, Mapping) and argument.keys() == {"grid_search"}:
                raise InvalidError(
                    f"params.{name}: grid_search is Ray Tune's; "
                    'give the list itself, and pass search="grid"'
                )
            argument = self._write_group(argument, path)
        elif domain.kind == "value":
            argument = self._label_constant(name, argument)
        elif domain.kind == "choice" and isinstance(argument, Mapping):
            labels = [_stand_in(label)[0] for label in argument]
            self.objects[name] = dict(zip(map(identity, labels), argument.values(), strict=True))
            argument = labels
        elif domain.kind == "choice" and isinstance(argument, (list, tuple)):
            argument = [self._label(name, value) for value in argument]
        if domain.kind != "params" and len(path) > 1:
            self.paths[name] = path
        form = {domain.kind: argument, **domain.modifiers}
        if isinstance(form.get("when"), Mapping):
            self._conditions.append((form, "".join(f"{key}." for key in path[:-1])))
        return form

    def _label_constant(self, name: str, value: object) -> object:
        """Data travels with the function, once, and not in the record of every trial."""
        is_data = isinstance(value, (list, tuple, dict)) and len(value) > _MOST_CONSTANT_ITEMS
        stored, is_same = (None, False) if is_data and self._carries_data else _stand_in(value)
        if not is_same:
            stored = f"<{type(value).__name__}>" if stored is None else stored
            self.objects[name] = {identity(stored): value}
        return stored

    def _label(self, name: str, value: object) -> object:
        stored, is_same = _stand_in(value)
        if not is_same:
            if stored is None:
                raise InvalidError(
                    f"params.{name}: a {type(value).__name__} has no name to record it by; "
                    'label the values, as in tunemq.choice({"first": ..., "second": ...})'
                )
            known = self.objects.setdefault(name, {}).setdefault(identity(stored), value)
            if known is not value:
                raise InvalidError(
                    f"params.{name}: two values would both be recorded as {stored!r}; "
                    'label the values, as in tunemq.choice({"first": ..., "second": ...})'
                )
        return stored

    def _write_condition(self, when: Mapping[str, object], prefix: str) -> dict[str, object]:
        written: dict[str, object] = {}
        for parent, values in when.items():
            name = prefix + parent if prefix + parent in self.objects else parent
            written[parent] = self._store_values(name, values)
        return written

    def _store_values(self, name: str, values: object) -> list[object]:
        """A collection lists values, unless it is itself one of the parameter's."""
        if not isinstance(values, (list, tuple, range, set, frozenset)):
            return [self._store_value(name, values)]
        if not isinstance(values, list):
            whole = self._store_value(name, values)
            if identity(whole) in self.objects.get(name, {}):
                return [whole]
        stored = [self._store_value(name, value) for value in values]
        # A set's order differs between runs, and a changed spec would not resume.
        return sorted(stored, key=identity) if isinstance(values, (set, frozenset)) else stored


def _as_domain(value: object) -> Domain:
    if isinstance(value, Domain):
        return value
    if isinstance(value, (list, range)):
        return choice(value)
    if not isinstance(value, Mapping) or not value:
        return constant(value)
    # The spec's own long form, or a misspelling of one, which the broker will then refuse.
    keys = [key for key in value if key not in _MODIFIERS]
    if len(keys) == 1 and not any(isinstance(item, Domain) for item in value.values()):
        [kind] = keys
        is_pair = isinstance(value[kind], (list, tuple)) and len(value[kind]) == 2
        misspelt = is_pair and difflib.get_close_matches(str(kind), _KINDS, cutoff=0.82)
        if kind in _KINDS or misspelt or (kind == "params" and isinstance(value[kind], Mapping)):
            return Domain(kind, value[kind], {k: v for k, v in value.items() if k != kind})
    return group(value)


def _stand_in(value: Any) -> tuple[Any, bool]:
    """What is stored for a value, or None, and whether that is the value itself."""
    if isinstance(value, Domain):
        raise InvalidError(
            "a range cannot stand within a choice or a constant; give it a name of its own, "
            'with a condition such as when={"optimizer": "sgd"}'
        )
    if isinstance(value, enum.Enum):
        return value.name, False
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        if isinstance(value, float) and value - value != 0:
            return repr(value), False  # JSON has no infinity.
        return value, True
    if isinstance(value, (list, tuple, dict)):
        return _stand_in_for_items(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value), False
    name = getattr(value, "__name__", None)
    label = name if isinstance(name, str) else repr(value)
    is_stable = len(label) <= _LONGEST_LABEL and not any(m in label for m in ("0x", "\n", "<"))
    return label if is_stable else None, False


def _stand_in_for_items(value: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> tuple[Any, bool]:
    parts = [_stand_in(item) for item in (value.values() if isinstance(value, dict) else value)]
    if any(stored is None and not is_same for stored, is_same in parts):
        return None, False
    items = [stored for stored, _ in parts]
    is_same = type(value) in (list, dict) and all(is_same for _, is_same in parts)
    if isinstance(value, dict):
        has_text_keys = all(isinstance(key, str) for key in value)
        return dict(zip(map(str, value), items, strict=True)), is_same and has_text_keys
    return items, is_same
