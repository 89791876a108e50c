"""Loads what a trial has pickled, and leaves this process's own classes as they are."""

from __future__ import annotations

import pickle
import sys
from typing import Any


class Unpickler(pickle.Unpickler):
    """Keeps cloudpickle from overwriting a class that this process has already.

    When an object of the script's own class comes back from a trial, cloudpickle replaces that
    class's methods with the trial's copies. Those see the script's globals as they were when it
    was pickled, so later changes to the globals would silently have no effect.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if not module.startswith("cloudpickle") or name != "_class_setstate":
            return found

        def fill_in_if_new(kind: type, state: object) -> Any:
            is_ours = getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
            return kind if is_ours else found(kind, state)

        return fill_in_if_new
