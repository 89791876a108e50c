"""The names that `tunemq.optuna` offers, and the script that `python -m tunemq.optuna` runs."""

import importlib
import sys

import pytest


@pytest.mark.parametrize("name", ["trial", "artifacts", "storages.journal", "visualization"])
def test_a_submodule_is_optunas_own(name):
    theirs = importlib.import_module(f"optuna.{name}")
    assert importlib.import_module(f"tunemq.optuna.{name}") is theirs
    assert theirs.__spec__.name == f"optuna.{name}"


def test_a_submodule_that_optuna_lacks_is_not_found():
    with pytest.raises(ModuleNotFoundError, match=r"tunemq\.optuna\.nothing"):
        importlib.import_module("tunemq.optuna.nothing")


def test_a_script_gets_its_arguments_and_finds_itself_from_another_folder(here):
    here.write("a.py", "import os, sys; os.chdir('/'); print(__file__, sys.argv[1:])")
    done = here.spawn(sys.executable, "-m", "tunemq.optuna", "a.py", "--jobs", "x").wait()
    assert done.stdout == f"{here.path / 'a.py'} ['--jobs', 'x']\n"
