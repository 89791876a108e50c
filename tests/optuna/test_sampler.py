"""`tunemq.optuna.Sampler` in Optuna's own loop."""

import pickle
import statistics

import optuna
import pytest
from tunemq.optuna import Sampler

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def bowl(trial, low=-10, high=10):
    return (trial.suggest_float("x", low, high) - 3) ** 2


def values_of(study, name, last):
    return [trial.params[name] for trial in study.trials[-last:] if name in trial.params]


def test_a_seed_repeats_the_search():
    def search(seed):
        study = optuna.create_study(sampler=Sampler(seed=seed))
        study.optimize(bowl, n_trials=15)
        return values_of(study, "x", 15)

    assert search(1) == search(1) != search(2)


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_finds_the_best_in_either_direction(direction, sign):
    study = optuna.create_study(direction=direction, sampler=Sampler(seed=0))
    study.optimize(lambda trial: sign * bowl(trial), n_trials=20)
    assert study.best_params["x"] == pytest.approx(3, abs=0.1)


def test_it_learns_a_parameter_that_only_some_trials_have():
    def objective(trial):
        if trial.suggest_categorical("model", ["flat", "bowl"]) == "flat":
            return 30 + trial.suggest_int("depth", 1, 20)
        return bowl(trial)

    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(objective, n_trials=30)
    assert study.best_params == {"model": "bowl", "x": pytest.approx(3, abs=0.2)}


def test_it_learns_from_the_trials_of_a_loaded_study_whose_range_was_wider(tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    first = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(seed=0))
    first.optimize(lambda trial: bowl(trial, -20, 20), n_trials=20)

    study = optuna.load_study(study_name=None, storage=storage, sampler=Sampler(seed=0))
    study.optimize(bowl, n_trials=3)
    assert min(trial.value for trial in study.trials[-3:]) < 0.25


def test_it_learns_from_enqueued_trials():
    study = optuna.create_study(sampler=Sampler(seed=0))
    for x in range(-10, 11, 2):
        study.enqueue_trial({"x": x})
    study.optimize(bowl, n_trials=14)
    assert values_of(study, "x", 14)[:11] == list(range(-10, 11, 2))
    assert study.best_value < 0.05


def test_it_keeps_away_from_where_trials_are_pruned():
    def objective(trial):
        trial.report(value := bowl(trial), 0)
        if value > 9:
            raise optuna.TrialPruned
        return value

    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(objective, n_trials=25)
    assert statistics.median(values_of(study, "x", 10)) == pytest.approx(3, abs=1.5)


def test_it_meets_constraints():
    sampler = Sampler(seed=0, constraints_func=lambda trial: [trial.params["x"] + 2])
    study = optuna.create_study(sampler=sampler)
    study.optimize(bowl, n_trials=30)
    assert -2.5 < study.best_params["x"] <= -2


def test_it_goes_on_when_a_small_space_is_used_up():
    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(lambda trial: trial.suggest_int("n", 1, 3), n_trials=10)
    assert len(study.trials) == 10
    assert set(values_of(study, "n", 10)) == {1, 2, 3}


@pytest.mark.filterwarnings("ignore:Choices for a categorical distribution")
def test_any_name_and_any_choice_will_do():
    names = ["", "-a", "{b}", "c=d", "e\nf", "g" * 1000, "h.i", "h"]
    choices = [1, True, (2, 3), len, None, "\n", 2**70]

    def objective(trial):
        picked = [trial.suggest_categorical(name, choices) for name in names]
        return sum(choice is len for choice in picked)

    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(objective, n_trials=12)
    assert [list(trial.params) for trial in study.trials] == [names] * 12


def test_a_pickled_study_goes_on_with_what_it_had_learnt():
    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(bowl, n_trials=12)
    copy = pickle.loads(pickle.dumps(study))
    copy.optimize(bowl, n_trials=3)
    assert min(trial.value for trial in copy.trials[-3:]) < 0.25


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_it_leaves_no_process_behind(here, script, ending):
    program = script(f"""
        import os, optuna, tunemq.optuna
        study = optuna.create_study(sampler=tunemq.optuna.Sampler())
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=2)
        print(len(study.trials), flush=True)
        {ending}
    """)
    assert program.wait(None).stdout == "2\n"
    here.assert_nothing_left()
    assert [file.name for file in here.path.iterdir()] == ["main.py"]


def test_the_folder_of_a_killed_program_is_removed_by_the_next(here, script):
    source = """
        import os, sys, tunemq.optuna
        tunemq.optuna.create_study().ask().suggest_float("x", 0, 1)
        if sys.argv[1] == "killed":
            os.kill(os.getpid(), 9)
    """
    temporary = here.folder("tmp")
    for ending, folders in [("killed", 1), ("whole", 0)]:
        script(source, ending, env={"TMPDIR": str(temporary)}).wait(None)
        here.assert_nothing_left()
        assert len(list(temporary.glob("tunemq-sampler-*"))) == folders
