"""Lets `from tunemq.optuna.artifacts import ...` and the like give Optuna's own modules."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class OptunasSubmodules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """It must come first in `sys.meta_path`, or Python would load a second copy of each."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_optunas = name.startswith("tunemq.optuna.") and not name.startswith("tunemq.optuna._")
        if is_optunas and importlib.util.find_spec(name.removeprefix("tunemq.")):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever stands under its name afterwards.
        name = module.__name__
        sys.modules[name] = importlib.import_module(name.removeprefix("tunemq."))
