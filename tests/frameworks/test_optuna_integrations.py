"""Optuna's integrations, plots and dashboard, on studies that `python -m tunemq.optuna` ran."""

import json
import sys
import urllib.request
from pathlib import Path

import optuna
import pytest
import tunemq.optuna as layer
from processes import adopt_orphans, free_port, is_listening, wait_until
from tunemq import Results
from workspace import BINARY, ROOT, Workspace

CASES = ["transformers", "scikit-learn", "xgboost", "lightgbm", "lightning"]
PLOTS = ["optimization_history", "intermediate_values", "parallel_coordinate", "param_importances"]
PLOTS += ["contour", "slice", "rank", "edf", "timeline"]


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """The workspace, once the program has run in it."""
    program = Path(__file__).parent / "programs/optuna_integrations.py"
    package = {"PYTHONPATH": str(ROOT / "client/python"), "TUNEMQ_BINARY": str(BINARY)}
    adopt_orphans()
    workspace = Workspace(tmp_path_factory.mktemp("integrations"))
    workspace.env |= package | {"HF_HUB_OFFLINE": "1", "HOME": str(workspace.folder("home"))}
    try:
        workspace.spawn(sys.executable, "-m", "tunemq.optuna", program).wait(timeout=900)
        yield workspace
    finally:
        workspace.close()


def storage_of(workspace):
    return f"sqlite:///{workspace.path}/studies.db"


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("case", CASES)
def test_a_library_reports_is_pruned_and_gives_the_best_trial(ran, case, n_jobs):
    name = f"{case}-{n_jobs}"
    outcome = json.loads((ran.path / "outcomes.json").read_text())[name]
    whole, pruned = optuna.load_study(study_name=name, storage=storage_of(ran)).trials

    assert outcome == {"best": {"params": whole.params, "value": whole.value}}
    assert (whole.state.name, len(whole.intermediate_values)) == ("COMPLETE", 4)
    assert (pruned.state.name, len(pruned.intermediate_values)) == ("PRUNED", 2)


@pytest.mark.parametrize("case", CASES)
def test_with_two_jobs_the_trials_were_tunemqs(ran, case):
    study = optuna.load_study(study_name=f"{case}-2", storage=storage_of(ran))
    records = {one["attrs"]["optuna_trial"]: one for one in ran.results(study.study_name)}

    assert [records[number]["state"] for number in (0, 1)] == ["completed", "pruned"]
    assert (records[0]["params"], records[0]["score"]) == (study.best_params, study.best_value)


def test_no_library_draws_a_warning_of_tunemqs(ran):
    assert "The objective changed" not in ran.processes[0].stderr


def test_optunas_dashboard_serves_the_studies(ran):
    port = free_port()
    program = Path(sys.executable).with_name("optuna-dashboard")
    server = ran.spawn(program, storage_of(ran), "--host", "127.0.0.1", "--port", port)
    wait_until(lambda: server.returncode is not None or is_listening(port), "the dashboard")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with opener.open(f"http://127.0.0.1:{port}/api/{path}") as reply:
            return json.load(reply)

    studies = get("studies")["study_summaries"]
    assert len(studies) == 2 * len(CASES)
    for study in studies:
        trials = get(f"studies/{study['study_id']}")["trials"]
        assert [trial["state"] for trial in trials] == ["Complete", "Pruned"]
    server.kill()


def test_optunas_plots_draw_a_study_and_its_experiment_alike(here):
    def objective(trial):
        value = trial.suggest_float("x", 0.1, 1, log=True) * trial.suggest_int("n", 1, 9)
        trial.report(value + 1, 0)
        return value + len(trial.suggest_categorical("kind", ["a", "bb"]))

    study = layer.create_study(study_name="drawn", sampler=optuna.samplers.RandomSampler(seed=0))
    study.optimize(objective, n_trials=6, retries=0)
    converted = Results.load("drawn").to_optuna()

    for name in PLOTS:
        plot = getattr(layer.visualization, f"plot_{name}")
        assert len(plot(study).data) == len(plot(converted).data) > 0, name
    history = layer.visualization.plot_optimization_history(converted).data[0]
    assert list(history.y) == list(study.trials_dataframe()["value"])
