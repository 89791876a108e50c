"""Calls a function once the program has imported a module, without importing that module first.

Every Python trial loads this file at start-up, so it imports only what is loaded already. That is
why its annotations are strings.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_callbacks: "dict[str, Callable[[ModuleType], object]]" = {}


def call_after_import(name: str, callback: "Callable[[ModuleType], object]") -> None:
    """`callback` is called once, with the module, before the `import` statement returns."""
    if name in sys.modules:
        callback(sys.modules[name])
    else:
        _callbacks[name] = callback


class _Finder:
    """Lets the finders behind it find a watched module, and wraps the loader that they give."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in _callbacks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's loader until the module runs. The module sees only the real one."""

    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        name = module.__name__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        # Looked up again, because a module may replace itself in `sys.modules`.
        if name in _callbacks:
            _callbacks.pop(name)(sys.modules.get(name, module))


sys.meta_path.insert(0, _Finder())
