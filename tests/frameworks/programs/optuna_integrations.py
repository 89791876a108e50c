"""Optuna's integrations, in one program that knows nothing of tunemq.

Each case runs with one job and with two. The best result that it gave goes to outcomes.json.
"""

import json
import traceback
from pathlib import Path

import lightgbm
import lightning
import optuna
import optuna_integration as integration
import torch
import transformers
import xgboost
from sklearn.datasets import make_classification
from sklearn.linear_model import SGDClassifier

STORAGE = "sqlite:///studies.db"
X, Y = make_classification(n_samples=120, n_features=6, random_state=0)


class PruneOddTrials(optuna.pruners.BasePruner):
    """Stops them at their second report, so that each study's course is known."""

    def prune(self, study, trial):
        return trial.number % 2 == 1 and len(trial.intermediate_values) >= 2


def optimize(objective, options, n_jobs):
    study = optuna.create_study(**options)
    study.optimize(objective, n_trials=2, n_jobs=n_jobs)
    return {"params": study.best_params, "value": study.best_value}


def boost_with_xgboost(trial):
    data, errors = xgboost.DMatrix(X, label=Y), {}
    xgboost.train(
        {"objective": "binary:logistic", "eta": trial.suggest_float("rate", 0.01, 1, log=True)},
        data,
        num_boost_round=4,
        evals=[(data, "seen")],
        evals_result=errors,
        verbose_eval=False,
        callbacks=[integration.XGBoostPruningCallback(trial, "seen-logloss")],
    )
    return errors["seen"]["logloss"][-1]


def boost_with_lightgbm(trial):
    data = lightgbm.Dataset(X, Y)
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "eta": trial.suggest_float("rate", 0.01, 1)},
        data,
        num_boost_round=4,
        valid_sets=[data.create_valid(X, Y)],
        callbacks=[integration.LightGBMPruningCallback(trial, "binary_logloss")],
    )
    return booster.best_score["valid_0"]["binary_logloss"]


class Regression(lightning.LightningModule):
    def __init__(self, rate):
        super().__init__()
        self.rate, self.layer = rate, torch.nn.Linear(6, 1)

    def training_step(self, batch):
        return self.layer(batch).square().mean()

    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.rate)


def fit_with_lightning(trial):
    trainer = lightning.Trainer(
        max_epochs=4,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        callbacks=[integration.PyTorchLightningPruningCallback(trial, monitor="val_loss")],
    )
    rows = torch.utils.data.DataLoader(torch.tensor(X, dtype=torch.float32), batch_size=60)
    trainer.fit(Regression(trial.suggest_float("rate", 0.001, 0.1)), rows, rows)
    return trainer.callback_metrics["val_loss"].item()


def search_with_transformers(options, n_jobs):
    def space(trial):
        return {"learning_rate": trial.suggest_float("learning_rate", 1e-4, 0.1, log=True)}

    config = transformers.BertConfig(
        vocab_size=10,
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
    )
    rows = [{"input_ids": [row, 1, 2], "labels": row % 2} for row in range(8)]
    trainer = transformers.Trainer(
        model_init=lambda: transformers.BertForSequenceClassification(config),
        args=transformers.TrainingArguments(
            "saved", num_train_epochs=4, eval_strategy="epoch", use_cpu=True, disable_tqdm=True
        ),
        train_dataset=rows,
        eval_dataset=rows,
    )
    best = trainer.hyperparameter_search(
        space, n_trials=2, backend="optuna", n_jobs=n_jobs, **options
    )
    return {"params": best.hyperparameters, "value": best.objective}


def search_with_scikit_learn(options, n_jobs):
    search = integration.OptunaSearchCV(
        SGDClassifier(random_state=0),
        {"alpha": optuna.distributions.FloatDistribution(1e-5, 1, log=True)},
        cv=2,
        enable_pruning=True,
        max_iter=4,
        n_trials=2,
        n_jobs=n_jobs,
        study=optuna.create_study(direction="maximize", **options),
    ).fit(X, Y)
    return {"params": {"alpha": search.best_estimator_.alpha}, "value": search.best_score_}


CASES = {
    "transformers": search_with_transformers,
    "scikit-learn": search_with_scikit_learn,
    "xgboost": lambda *how: optimize(boost_with_xgboost, *how),
    "lightgbm": lambda *how: optimize(boost_with_lightgbm, *how),
    "lightning": lambda *how: optimize(fit_with_lightning, *how),
}

if __name__ == "__main__":
    outcomes = {}
    for n_jobs in (2, 1):
        for case, run in CASES.items():
            name = f"{case}-{n_jobs}"
            options = {"study_name": name, "storage": STORAGE, "pruner": PruneOddTrials()}
            try:
                outcomes[name] = {"best": run(options, n_jobs)}
            except Exception:
                outcomes[name] = {"error": traceback.format_exc()}
    Path("outcomes.json").write_text(json.dumps(outcomes))
