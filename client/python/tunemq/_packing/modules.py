"""Tells the user's own modules from installed ones, and hashes those that trials import."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import importlib.machinery
import importlib.util
import os
import sys
import types
import warnings
from collections.abc import Iterable
from pathlib import Path

_OWN_PACKAGE = str(Path(__file__).parents[1]) + os.sep
_MAIN_GUARD = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)


def is_installed(path: str) -> bool:
    """Whether a file or folder belongs to Python, to one of its packages, or to this one."""
    parts = Path(path).parts
    standard = os.path.dirname(os.__file__)
    if path.startswith((standard, standard.replace(".", "") + ".zip", "<frozen ", _OWN_PACKAGE)):
        return True
    return "site-packages" in parts or "dist-packages" in parts


class LocalModules:
    """Collects modules and the local ones that they import, without running any of them.

    It reads the files, because a trial imports those, whatever this process has loaded earlier.
    """

    def __init__(self, workdir: Path) -> None:
        self.hashes: dict[str, str] = {}
        """By the file's path, from `workdir` if it lies within."""
        self._workdir = workdir
        self._seen_names: set[str] = set()

    def add_loaded(self, module: types.ModuleType) -> None:
        """Using a package may mean using any of its modules that are loaded."""
        self._add_with_parents(module.__name__)
        self._add_file(module.__name__, file := getattr(module, "__file__", None))
        if "__path__" in vars(module) and not (file and is_installed(file)):
            for name in [
                name for name in list(sys.modules) if name.startswith(f"{module.__name__}.")
            ]:
                self._add_with_parents(name)

    def add_import(
        self, name: str, members: Iterable[str], level: int, package: str | None
    ) -> None:
        """Follows `from NAME import MEMBERS`, where `level` counts the dots before the name."""
        with contextlib.suppress(ImportError):
            name = importlib.util.resolve_name("." * level + name, package)
            for full_name in (name, *(f"{name}.{member}" for member in members)):
                self._add_with_parents(full_name)

    def add_paths(self, names: Iterable[str]) -> None:
        """Hashes again the modules among the parts that an earlier submission named."""
        for name in names:
            if name.endswith(".py"):
                self._hash_file(str(self._workdir / name))

    def _add_with_parents(self, name: str) -> None:
        if name in self._seen_names or name == "__main__":
            return
        self._seen_names.add(name)
        words = name.split(".")
        folders = None
        for count in range(1, len(words) + 1):
            prefix = ".".join(words[:count])
            file, folders = _locate(prefix, folders)
            self._add_file(prefix, file)
            if not folders or (file and is_installed(file)):
                return

    def _hash_file(self, file: str) -> ast.Module | None:
        """Returns its tree, unless it has none or is hashed already."""
        path = Path(file).absolute()
        name = str(path.relative_to(self._workdir) if path.is_relative_to(self._workdir) else path)
        if name in self.hashes or not path.is_file():
            return None
        content, tree = path.read_bytes(), None
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # Hashed as it is.
            tree = _parse_for_import(content)
            content = ast.dump(tree).encode()
        self.hashes[name] = hashlib.sha256(content).hexdigest()
        return tree

    def _add_file(self, module: str, file: str | None) -> None:
        if module == "__main__" or not file or is_installed(file):
            return
        tree = self._hash_file(file)
        package = module if Path(file).stem == "__init__" else module.rpartition(".")[0]
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._add_with_parents(alias.name)
            elif isinstance(node, ast.ImportFrom):
                members = [alias.name for alias in node.names]
                self.add_import(node.module or "", members, node.level, package)


def _locate(name: str, folders: list[str] | None) -> tuple[str | None, list[str]]:
    """A module's file, and the folders of its own modules. `folders` are those of its package."""
    if (module := sys.modules.get(name)) is not None:
        found = getattr(module, "__dict__", {})
        return found.get("__file__"), list(found.get("__path__") or ())
    with contextlib.suppress(ImportError, ValueError, KeyError):
        finder = importlib.machinery.PathFinder
        if spec := finder.find_spec(name, folders) if folders else importlib.util.find_spec(name):
            file = spec.origin if spec.has_location else None
            return file, list(spec.submodule_search_locations or ())
    return None, []


def _parse_for_import(source: bytes) -> ast.Module:
    """The tree has no comments or line numbers. What runs only in a script is taken out too."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(source)
    for node in tree.body:
        if isinstance(node, ast.If) and ast.dump(node.test) == _MAIN_GUARD:
            node.body = []
    return tree
