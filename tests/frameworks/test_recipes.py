"""The recipes of docs/frameworks.md that need no capture: XGBoost, LightGBM and Hydra."""

import json

import pytest

BOOSTERS = {
    "xgboost": """
        data = xgboost.DMatrix(inputs, labels)
        xgboost.train({"eta": rate}, data, 9, evals=[(data, "eval")], evals_result=results)
        truth = results["eval"]["rmse"]
    """,
    "lightgbm": """
        data = lightgbm.Dataset(inputs, labels)
        callbacks = [lightgbm.log_evaluation(), lightgbm.record_evaluation(results)]
        options = {"learning_rate": rate, "metric": "l2"}
        lightgbm.train(options, data, 9, [data.create_valid(inputs, labels)], callbacks=callbacks)
        truth = results["valid_0"]["l2"]
    """,
}
KEYS = {
    "xgboost": {"minimize": "eval-rmse"},
    "lightgbm": {"minimize": "l2", "pattern": r"^\[(?P<step>\d+)\].*valid_0's l2: (?P<l2>\S+)"},
}


@pytest.mark.parametrize("package", BOOSTERS)
def test_a_booster_is_read_from_its_printed_rounds(tunemq, package):
    program = f"""
        import json, sys
        import numpy, {package}

        rate, results = float(sys.argv[1]), {{}}
        inputs = numpy.random.default_rng(0).normal(size=(200, 3))
        labels = inputs.sum(axis=1)
        {BOOSTERS[package]}
        with open("truth.json", "w") as file:
            json.dump(truth, file)
    """
    tunemq.write("train.py", program)
    spec = {"command": "python3 train.py {rate}", "params": {"rate": [0.3]}}
    [trial] = tunemq.run(spec | KEYS[package])

    truth = json.loads((tunemq.path / "truth.json").read_text())
    assert (trial["step"], trial["score"]) == (9, pytest.approx(truth[-1], abs=1e-5))


def test_hydra_gets_each_value_as_it_is(tunemq):
    params = {"opt.lr": 1e-5, "note": "a, b=(c)", "id": "007", "layers": [8, 4]}
    tunemq.write("config.yaml", {"opt": {"lr": 1}, "note": "", "id": "", "layers": []})
    program = """
        import json
        import hydra

        @hydra.main(config_path=".", config_name="config", version_base=None)
        def main(config):
            with open("seen.json", "w") as file:
                json.dump([config.opt.lr, config.note, config.id, list(config.layers)], file)

        main()
    """
    tunemq.write("train.py", program)
    tunemq.run(
        {
            "command": "python3 train.py {hydra} hydra.run.dir={trial_dir}",
            "params": {name: {"value": value} for name, value in params.items()},
            "trials": 1,
        }
    )

    assert json.loads((tunemq.path / "seen.json").read_text()) == list(params.values())
