"""`results.to_optuna()`."""

import optuna
import pytest
import tunemq


def test_every_trial_arrives_with_its_state_values_and_distributions(here):
    def train(params):
        tunemq.report(step=1, accuracy=0.25)
        if params["layers"] == 2:
            raise tunemq.Pruned("slow")
        return {"accuracy": 1 / (params["layers"] - 3), "size": 7}

    space = {"layers": tunemq.integer(1, 4), "lr": tunemq.loguniform(1e-4, 1), "shape": [[1], [2]]}
    initial = [{"layers": layers, "lr": 0.01, "shape": [1]} for layers in (1, 2, 3, 4)]
    results = tunemq.Tuner(train, space, maximize="accuracy", trials=4, initial=initial).fit()

    study = results.to_optuna()
    assert [trial.state.name for trial in study.trials] == [
        "COMPLETE",
        "PRUNED",
        "FAIL",
        "COMPLETE",
    ]
    assert (study.best_value, study.best_trial.user_attrs) == (1, {"size": 7})
    assert study.best_params == {"layers": 4, "lr": 0.01, "shape": "[1]"}
    assert study.trials[1].intermediate_values == {1: 0.25}
    assert study.best_trial.distributions == {
        "layers": optuna.distributions.IntDistribution(1, 4),
        "lr": optuna.distributions.FloatDistribution(1e-4, 1, log=True),
        "shape": optuna.distributions.CategoricalDistribution(["[1]", "[2]"]),
    }
    assert list(study.trials_dataframe()["params_layers"]) == [1, 2, 3, 4]


def test_a_batch_is_refused(here):
    with pytest.raises(tunemq.InvalidError, match="needs an objective"):
        tunemq.Tuner(lambda params: None, {"n": [1]}).fit().to_optuna()
