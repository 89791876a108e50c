"""`study.optimize` with `n_jobs` or tunemq's keywords, where each trial is a process."""

import ctypes
import os
import signal
import sys
import threading
import warnings

import pytest
import tunemq.optuna as optuna
from processes import PATIENCE, wait_until
from tunemq import InvalidError
from tunemq.optuna.trial import TrialState

pytestmark = pytest.mark.usefixtures("here")


def states_of(study):
    return [trial.state.name for trial in study.trials]


def test_trials_are_processes_that_the_command_line_shows(here):
    def objective(trial):
        trial.set_user_attr("pid", os.getpid())
        trial.set_user_attr("number", trial.number)
        return trial.suggest_float("x", 0, 1) + trial.suggest_int("n", 1, 9, step=2)

    seen = []
    study = optuna.create_study(study_name="shown")
    study.optimize(objective, n_trials=4, n_jobs=2, callbacks=[lambda _, one: seen.append(one)])

    assert sorted(trial.user_attrs["number"] for trial in seen) == [0, 1, 2, 3]
    assert len({trial.user_attrs["pid"] for trial in seen} - {os.getpid()}) == 4
    assert [trial.value for trial in seen] == [sum(trial.params.values()) for trial in seen]
    records = {one["attrs"]["optuna_trial"]: one for one in here.results("shown")}
    for trial in study.trials:
        record = records[trial.number]
        assert (record["params"], record["score"]) == (trial.params, trial.value)
    assert here.json("status", "shown")["state"] == "completed"


def test_trials_keep_their_numbers_when_a_later_one_is_ready_first(here, monkeypatch):
    monkeypatch.setattr("tunemq.optuna._processes._SECONDS_FOR_EARLIER_TRIALS", PATIENCE)
    study = optuna.create_study(study_name="ordered")
    last_has_begun = threading.Event()
    study.sampler.before_trial = lambda _, trial: (
        last_has_begun.set() if trial.number == 2 else last_has_begun.wait(PATIENCE)
    )
    study.optimize(lambda trial: trial.number, n_trials=3, n_jobs=3)
    assert [record["score"] for record in here.results("ordered")] == [0, 1, 2]


def test_the_programs_filters_of_warnings_hold_in_its_trials(capsys):
    def objective(trial):
        warnings.warn("unwanted", UserWarning, stacklevel=1)
        warnings.warn("diverged", RuntimeWarning, stacklevel=1)

    with warnings.catch_warnings():
        warnings.filterwarnings("error", "unwanted|diverged")
        warnings.filterwarnings("ignore", "unw")
        warnings.simplefilter("ignore", type("NotInTheTrial", (Warning,), {}))
        with pytest.raises(RuntimeWarning, match="diverged"):
            optuna.create_study().optimize(objective, n_trials=1, retries=0)
    assert "UserWarning: unwanted" not in capsys.readouterr().out


def test_what_a_trial_logs_reaches_the_programs_handlers(here, script):
    script("""
        import logging
        import tunemq.optuna as optuna
        logging.basicConfig(filename="log", level="INFO", format="%(name)s %(message)s")
        def objective(trial):
            logging.getLogger("mine").debug("unseen")
            logging.getLogger("mine").info("trial %d", trial.number)
            return trial.suggest_int("n", 1, 2)
        optuna.create_study().optimize(objective, n_trials=2, n_jobs=2)
    """).wait()
    assert sorted((here.path / "log").read_text().splitlines()) == ["mine trial 0", "mine trial 1"]


def test_an_objective_may_name_a_lazy_package(here, script):
    here.write(
        "lazy.py",
        """
        import sys, types
        class Lazy(types.ModuleType):
            answer = 42
        sys.modules[__name__] = Lazy(__name__)
        """,
    )
    done = script("""
        import lazy, tunemq.optuna as optuna
        study = optuna.create_study()
        study.optimize(lambda trial: lazy.answer, n_trials=1, retries=0)
        print(study.best_value)
    """).wait()
    assert done.stdout == "42.0\n"


def test_any_sampler_and_pruner_decide_as_in_the_callers_process():
    def objective(trial):
        x = trial.suggest_float("x", -5, 5)
        scale = trial.suggest_categorical("scale", [1, 2.5, None]) or 1
        for step in range(4):
            trial.report(scale * x * x + 1 / (step + 1), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return scale * x * x

    def run(**keywords):
        study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(seed=3, n_startup_trials=2),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=1),
        )
        study.enqueue_trial({"x": 1.0})
        study.optimize(objective, n_trials=6, **keywords)
        return [(t.state, t.params, t.value, t.intermediate_values) for t in study.trials]

    inside = run()
    assert run(resources={"cpus": 1}) == inside
    assert {state for state, *_ in inside} == {TrialState.COMPLETE, TrialState.PRUNED}


def test_a_crash_or_a_hang_fails_its_own_trial():
    def objective(trial):
        if trial.number == 0:
            ctypes.string_at(0)
        if trial.number == 2:
            threading.Event().wait()
        return trial.number

    study = optuna.create_study()
    study.optimize(objective, n_trials=2, retries=0)
    study.optimize(objective, n_trials=1, watchdog={"idle": "2s"})
    assert states_of(study) == ["FAIL", "COMPLETE", "FAIL"]


class Refused(Exception):
    pass


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_exception_reaches_the_caller_unless_it_is_caught(n_jobs):
    def objective(trial):
        raise Refused("no data", trial.suggest_int("n", 7, 7))

    study = optuna.create_study()
    with pytest.raises(Refused) as raised:
        study.optimize(objective, n_trials=50, n_jobs=n_jobs, retries=0)
    assert raised.value.args == ("no data", 7)
    assert "in objective" in str(raised.value.__cause__)
    before = len(study.trials)

    study.optimize(objective, n_trials=2, n_jobs=n_jobs, catch=[Refused], retries=0)
    assert states_of(study) == ["FAIL"] * (before + 2)


def test_a_trial_can_read_and_stop_its_study():
    study = optuna.create_study(directions=["minimize", "maximize"])

    def objective(trial):
        if trial.number == 2:
            study.stop()
        return len(study.trials), len(trial.study.get_trials(states=[TrialState.COMPLETE]))

    study.optimize(objective, n_trials=50, retries=0)
    assert [trial.values for trial in study.trials] == [[1, 0], [2, 1], [3, 2]]


def test_what_is_no_number_fails_the_trial_as_under_optuna():
    study = optuna.create_study()
    returned = [None, float("nan"), [1, 2], "text", float("inf")]
    study.optimize(lambda trial: returned[trial.number], n_trials=5, retries=0)
    assert states_of(study) == ["FAIL"] * 4 + ["COMPLETE"]


def test_a_timeout_ends_a_study_without_a_count():
    study = optuna.create_study()
    study.optimize(lambda trial: 1, timeout=2, n_jobs=2)
    assert set(states_of(study)) == {"COMPLETE"}


def test_a_change_to_outer_state_gets_a_warning(script):
    program = script("""
        import tunemq.optuna as optuna
        history = []
        def objective(trial):
            history.append(trial.number)
            return 0
        optuna.create_study().optimize(objective, n_trials=2, n_jobs=2)
    """)
    assert program.wait().stderr.count("The objective changed history.") == 1


def test_an_objective_that_cannot_be_sent_runs_in_threads_or_is_refused():
    lock = threading.Lock()

    def objective(trial):
        with lock:
            return os.getpid()

    study = optuna.create_study()
    with pytest.raises(InvalidError, match="lock"):
        study.optimize(objective, n_trials=2, retries=1)
    study.optimize(objective, n_trials=2, n_jobs=2)
    assert [trial.value for trial in study.trials] == [os.getpid()] * 2


def test_a_keyword_that_optuna_decides_is_refused():
    with pytest.raises(InvalidError, match="the study's pruner decides"):
        optuna.create_study().optimize(lambda trial: 0, n_trials=1, early_stopping="asha")


WAITS_FOR_A_GATE = """
    import os, pathlib, threading
    import tunemq.optuna as optuna

    def objective(trial):
        if not os.path.exists("gate"):
            pathlib.Path(f"began-{trial.number}").touch()
            threading.Event().wait()
        return trial.suggest_float("x", 0, 1)

    study = optuna.create_study(study_name="s", storage="sqlite:///s.db", load_if_exists=True)
    study.optimize(objective, n_trials=2, n_jobs=2)
"""


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_trial_stays_running_after_the_program_was_ended(here, script, ending):
    first = script(WAITS_FOR_A_GATE)
    wait_until(lambda: len(list(here.path.glob("began-*"))) == 2, "both trials")
    os.kill(first.pid, ending)
    first.wait(None)
    here.assert_nothing_left()

    here.write("gate", "")
    script(WAITS_FOR_A_GATE).wait()
    study = optuna.load_study(study_name="s", storage="sqlite:///s.db")
    assert states_of(study) == ["FAIL", "FAIL", "COMPLETE", "COMPLETE"]


def test_an_unchanged_script_runs_on_a_fleet(here):
    broker = here.broker()
    here.agent("far")
    here.write("data.txt", "42")
    here.write(
        "plain.py",
        """
        import os, sys, optuna

        def objective(trial):
            trial.set_user_attr("folder", os.getcwd())
            return float(open("data.txt").read())

        if __name__ == "__main__":
            study = optuna.create_study(study_name=sys.argv[1])
            study.optimize(objective, n_trials=2)
            print(study.best_value, "agent-far" in study.best_trial.user_attrs["folder"])
        """,
    )
    flags = ["--jobs", "2", "--broker", broker.address]
    done = here.spawn(sys.executable, "-m", "tunemq.optuna", *flags, "plain.py", "named").wait()
    assert done.stdout == "42.0 True\n"
    assert [record["agent"] for record in here.results("named")] == ["far", "far"]
