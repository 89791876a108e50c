"""Turns a search space that is written in Python into the `params` of a spec.

A spec holds only plain data. So any other object gets a label, which is what records show, and
travels to trials with the function. The broker, not this module, checks the ranges.
"""

from __future__ import annotations

import contextlib
import difflib
import enum
import inspect
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tunemq._distributions import convert_distribution, library_of
from tunemq._errors import InvalidError
from tunemq._payload import Objects, label_key

When = Mapping[str, object] | None

_KINDS = ("uniform", "loguniform", "int", "logint", "normal", "lognormal", "choice", "value")
_MODIFIERS = ("step", "weights", "when")
_LONGEST_LABEL = 80
_MOST_CONSTANT_ITEMS = 100
# The names that other libraries' samplers have for their one argument, as in `lambda spec: ...`.
_SAMPLER_ARGUMENTS = ("_", "spec", "config", "trial", "rng")
_CONDITION_ADVICE = 'give it a name of its own, with a condition such as when={"optimizer": "sgd"}'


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
    """A search space. `spec` is what the broker gets; `paths` and `objects` restore its values."""

    def __init__(self, params: Mapping[str, object] | None, carries_data: bool = True) -> None:
        """`carries_data` says that trials get a payload, in which large constants can travel."""
        if not isinstance(params, Mapping | None):
            raise InvalidError(f"params must be a dict, not a {type(params).__name__}")
        self._carries_data = carries_data
        self.paths: dict[str, list[str]] = {}
        self.objects: Objects = {}
        self.warnings: list[str] = []
        self._conditions: list[tuple[dict[str, Any], str]] = []
        self.spec = self._write_group(params or {}, [])
        for form, prefix in self._conditions:
            form["when"] = self._write_condition(form["when"], prefix)

    def flatten(self, params: Mapping[str, object], prefix: str = "") -> dict[str, object]:
        """A parameter set with dotted names in place of its groups."""
        flat: dict[str, object] = {}
        for key, value in params.items():
            name = f"{prefix}{key}"
            is_group = any(other.startswith(f"{name}.") for other in self.paths)
            if is_group and isinstance(value, Mapping):
                flat |= self.flatten(value, f"{name}.")
            else:
                flat[name] = value
        return flat

    def store(self, params: Mapping[str, object]) -> dict[str, object]:
        """A parameter set as the broker takes it: flat, with labels in place of objects."""
        return {name: self._store_value(name, v) for name, v in self.flatten(params).items()}

    def object_for(self, name: str, value: object) -> object:
        """The object that a label stands for. Any other value is returned as it is."""
        stored, is_same = _stored_form(value)
        return self.objects.get(name, {}).get(label_key(stored), value) if is_same else value

    def _store_value(self, name: str, value: object) -> object:
        objects = self.objects.get(name, {})
        for key, known in objects.items():
            if known is value:
                return json.loads(key)
        stored = _stored_form(value)[0]
        # Look for an equal copy, such as a tuple that was written out again. Comparing arrays with
        # == raises, so that error is ignored.
        if stored is not None and label_key(stored) not in objects:
            for key, known in objects.items():
                if type(known) is type(value) and _stored_form(known)[0] == stored:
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
        written: dict[str, object] = {}
        for key, value in params.items():
            name = ".".join([*path, key])
            try:
                written[key] = self._write_parameter(self._read_domain(name, value), [*path, key])
            except RecursionError:
                raise InvalidError(f"params.{name}: it is nested too deeply") from None
        return written

    def _read_domain(self, name: str, value: object) -> Domain:
        """Makes sure that nothing which the user meant to be sampled passes as a constant."""
        if (form := convert_distribution(name, value)) is not None:
            return _as_domain(form)
        if _is_sampler(value):
            raise InvalidError(
                f"params.{name}: tunemq does not call a lambda to draw a value; write a range such "
                "as tunemq.uniform(0, 1), or compute the value inside your function. To hand the "
                "lambda itself to every trial, write tunemq.constant(...)"
            )
        if isinstance(value, tuple) and _holds_range(value, includes_long_form=False):
            raise InvalidError(
                f"params.{name}: a tuple is one constant, so a range within it is not sampled; "
                "write a dict, with a name for each range"
            )
        if callable(value):
            self.warnings.append(
                f"params.{name} is not sampled: every trial gets this callable as it is. "
                "If that is what you want, write tunemq.constant(...) around it."
            )
        return _as_domain(value)

    def _check_option(self, name: str, option: object, is_labelled: bool) -> None:
        """An option reaches the trial as it is, so a range within it would not be sampled."""
        if is_labelled and library_of(option) == "SciPy":
            # A trial may well want to choose among distributions, and draw from one itself.
            warning = f"params.{name}: trials get its SciPy distributions as they are, unsampled."
            self.warnings += [] if warning in self.warnings else [warning]
        elif _holds_range(option, includes_long_form=is_labelled):
            raise InvalidError(
                f"params.{name}: a range cannot stand within a choice; {_CONDITION_ADVICE}"
            )

    def _write_parameter(self, domain: Domain, path: list[str]) -> dict[str, object]:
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
            for option in argument.values():
                self._check_option(name, option, is_labelled=True)
            labels = [_stored_form(label)[0] for label in argument]
            self.objects[name] = dict(zip(map(label_key, labels), argument.values(), strict=True))
            argument = labels
        elif domain.kind == "choice" and isinstance(argument, (list, tuple)):
            for option in argument:
                self._check_option(name, option, is_labelled=False)
            argument = [self._label_option(name, value) for value in argument]
        if domain.kind != "params" and len(path) > 1:
            self.paths[name] = path
        form = {domain.kind: argument, **domain.modifiers}
        if isinstance(form.get("when"), Mapping):
            self._conditions.append((form, "".join(f"{key}." for key in path[:-1])))
        return form

    def _label_constant(self, name: str, value: object) -> object:
        """A large constant gets a label too, so that it is not repeated in every trial's record."""
        is_data = isinstance(value, (list, tuple, dict)) and len(value) > _MOST_CONSTANT_ITEMS
        stored, is_same = (None, False) if is_data and self._carries_data else _stored_form(value)
        if not is_same:
            stored = f"<{type(value).__name__}>" if stored is None else stored
            self.objects[name] = {label_key(stored): value}
        return stored

    def _label_option(self, name: str, value: object) -> object:
        stored, is_same = _stored_form(value)
        if not is_same:
            if stored is None:
                raise InvalidError(
                    f"params.{name}: a {type(value).__name__} has no name to record it by; "
                    'label the values, as in tunemq.choice({"first": ..., "second": ...})'
                )
            known = self.objects.setdefault(name, {}).setdefault(label_key(stored), value)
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
        """The values that a condition allows.

        A collection is read as several values, unless it is itself a value of the parameter.
        """
        if not isinstance(values, (list, tuple, range, set, frozenset)):
            return [self._store_value(name, values)]
        if not isinstance(values, list):
            whole = self._store_value(name, values)
            if label_key(whole) in self.objects.get(name, {}):
                return [whole]
        stored = [self._store_value(name, value) for value in values]
        # A set's order differs between runs, and a changed spec would not resume.
        return sorted(stored, key=label_key) if isinstance(values, (set, frozenset)) else stored


def _as_domain(value: object) -> Domain:
    if isinstance(value, Domain):
        return value
    if isinstance(value, (list, range)):
        return choice(value)
    if not isinstance(value, Mapping) or not value:
        return constant(value)
    # A dict may be a range in the spec's long form. A near misspelling of one counts too, so that
    # the broker refuses it and it does not pass as a group.
    keys = [key for key in value if key not in _MODIFIERS]
    if len(keys) == 1 and not any(isinstance(item, Domain) for item in value.values()):
        [kind] = keys
        is_pair = isinstance(value[kind], (list, tuple)) and len(value[kind]) == 2
        misspelt = is_pair and difflib.get_close_matches(str(kind), _KINDS, cutoff=0.82)
        if kind in _KINDS or misspelt or (kind == "params" and isinstance(value[kind], Mapping)):
            return Domain(kind, value[kind], {k: v for k, v in value.items() if k != kind})
    return group(value)


def _is_sampler(value: object) -> bool:
    """Whether this is a lambda that other libraries would call to draw a value."""
    if not inspect.isfunction(value) or value.__name__ != "<lambda>":
        return False
    arguments = inspect.signature(value).parameters.values()
    required = [one.name for one in arguments if one.default is one.empty]
    return not required or (len(required) == 1 and required[0] in _SAMPLER_ARGUMENTS)


def _holds_range(value: object, includes_long_form: bool, levels: int = 4) -> bool:
    """Whether there is a range within `levels` of nesting.

    Dicts in the long form need checking only behind a label, where the broker cannot see them.
    """
    if isinstance(value, (int, float, str)):
        return False
    if isinstance(value, Domain) or library_of(value):
        return True
    if not isinstance(value, (list, tuple, dict)):
        return False
    if levels == 0 or len(value) > _MOST_CONSTANT_ITEMS:
        return False  # This is data, which would be slow to search, and may contain itself.
    if includes_long_form and isinstance(value, dict):
        ranges = {"uniform", "loguniform", "int", "logint", "normal", "lognormal"}
        domain = _as_domain(value)
        if domain.kind in ranges and isinstance(domain.argument, (list, tuple)):
            return True
    items = value.values() if isinstance(value, dict) else value
    return any(_holds_range(item, includes_long_form, levels - 1) for item in items)


def _stored_form(value: Any) -> tuple[Any, bool]:
    """Returns the plain data that records hold for a value, and whether that is the value itself.

    `(None, False)` means that the value has no name which would be the same in the next run.
    """
    if isinstance(value, Domain):
        raise InvalidError(
            f"a range cannot stand within a choice or a constant; {_CONDITION_ADVICE}"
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
        return _stored_form_of_items(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value), False
    name = getattr(value, "__name__", None)
    label = name if isinstance(name, str) else repr(value)
    is_stable = len(label) <= _LONGEST_LABEL and not any(m in label for m in ("0x", "\n", "<"))
    return label if is_stable else None, False


def _stored_form_of_items(value: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> tuple[Any, bool]:
    parts = [_stored_form(item) for item in (value.values() if isinstance(value, dict) else value)]
    if any(stored is None and not is_same for stored, is_same in parts):
        return None, False
    items = [stored for stored, _ in parts]
    is_same = type(value) in (list, dict) and all(is_same for _, is_same in parts)
    if isinstance(value, dict):
        has_text_keys = all(isinstance(key, str) for key in value)
        return dict(zip(map(str, value), items, strict=True)), is_same and has_text_keys
    return items, is_same
