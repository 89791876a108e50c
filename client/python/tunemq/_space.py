"""Turns a search space that is written in Python into the `params` of a spec.

A spec holds only plain data. So any other object gets a label, which is what records show, and
travels to trials with the function. The broker, not this module, checks the ranges.
"""

from __future__ import annotations

import contextlib
import difflib
import inspect
import json
from collections.abc import Mapping
from typing import Any

from tunemq._errors import InvalidError
from tunemq._packing.distributions import convert_distribution, library_of
from tunemq._packing.domains import CONDITION_ADVICE
from tunemq._packing.domains import Domain as Domain
from tunemq._packing.domains import choice as choice
from tunemq._packing.domains import constant as constant
from tunemq._packing.domains import group as group
from tunemq._packing.domains import integer as integer
from tunemq._packing.domains import loginteger as loginteger
from tunemq._packing.domains import lognormal as lognormal
from tunemq._packing.domains import loguniform as loguniform
from tunemq._packing.domains import normal as normal
from tunemq._packing.domains import uniform as uniform
from tunemq._packing.labels import stored_form
from tunemq._runtime.payload import Objects, label_key

_KINDS = ("uniform", "loguniform", "int", "logint", "normal", "lognormal", "choice", "value")
_MODIFIERS = ("step", "weights", "when", "was")
_MOST_CONSTANT_ITEMS = 100
# The names that other libraries' samplers have for their one argument, as in `lambda spec: ...`.
_SAMPLER_ARGUMENTS = ("_", "spec", "config", "trial", "rng")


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
        stored, is_same = stored_form(value)
        return self.objects.get(name, {}).get(label_key(stored), value) if is_same else value

    def _store_value(self, name: str, value: object) -> object:
        objects = self.objects.get(name, {})
        for key, known in objects.items():
            if known is value:
                return json.loads(key)
        stored = stored_form(value)[0]
        # Look for an equal copy, such as a tuple that was written out again. Comparing arrays with
        # == raises, so that error is ignored.
        if stored is not None and label_key(stored) not in objects:
            for key, known in objects.items():
                if type(known) is type(value) and stored_form(known)[0] == stored:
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
                f"params.{name}: a range cannot stand within a choice; {CONDITION_ADVICE}"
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
            labels = [stored_form(label)[0] for label in argument]
            self.objects[name] = dict(zip(map(label_key, labels), argument.values(), strict=True))
            argument = labels
        elif domain.kind == "choice" and isinstance(argument, (list, tuple)):
            for option in argument:
                self._check_option(name, option, is_labelled=False)
            argument = [self._label_option(name, value) for value in argument]
        if domain.kind != "params" and len(path) > 1:
            self.paths[name] = path
        form = {domain.kind: argument, **domain.modifiers}
        if "was" in form:
            form["was"] = self._store_value(name, form["was"])
        if isinstance(form.get("when"), Mapping):
            self._conditions.append((form, "".join(f"{key}." for key in path[:-1])))
        return form

    def _label_constant(self, name: str, value: object) -> object:
        """A large constant gets a label too, so that it is not repeated in every trial's record."""
        is_data = isinstance(value, (list, tuple, dict)) and len(value) > _MOST_CONSTANT_ITEMS
        stored, is_same = (None, False) if is_data and self._carries_data else stored_form(value)
        if not is_same:
            stored = f"<{type(value).__name__}>" if stored is None else stored
            self.objects[name] = {label_key(stored): value}
        return stored

    def _label_option(self, name: str, value: object) -> object:
        stored, is_same = stored_form(value)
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


class AskedParameter:
    """A parameter that a running trial asks for. `form` is its domain, as a spec writes it."""

    def __init__(self, name: str, domain: object) -> None:
        if not isinstance(name, str):
            raise InvalidError('suggest needs a name and a domain, as in suggest("n", [1, 2, 3])')
        self.name = name
        self.form: object = domain  # Text is the short form of `-p`, which the receiver reads.
        self.objects: Objects = {}
        if isinstance(domain, str):
            return
        is_range = isinstance(domain, (Domain, list, range, Mapping)) or library_of(domain)
        if not is_range or _as_domain(domain).kind == "params":
            raise InvalidError(
                f"the domain of '{name}' must be a list, or one range such as "
                f"tunemq.uniform(0, 1), and is {domain!r:.80}"
            )
        space = Space({name: domain}, carries_data=False)
        self.form, self.objects = space.spec[name], space.objects

    def value_for(self, stored: object, declared: Objects) -> Any:
        """The object that an answer stands for, in this domain or else in the declared space."""
        for objects in (self.objects, declared):
            if self.name in objects and (key := label_key(stored)) in objects[self.name]:
                return objects[self.name][key]
        return stored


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
