"""Gradient boosting with cross-validation. A poor trial stops after its first folds.

Needs scikit-learn. The data is shipped once, and the best trial's model comes back.
"""

import functools
import sys
from typing import Any

import tunemq
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, train_test_split

FOLDS = 5


def cross_validate(params: dict[str, Any], features: Any, labels: Any) -> Any:
    model = HistGradientBoostingClassifier(**params, random_state=0)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(features, labels)
    losses = []
    for train, test in folds:
        model.fit(features[train], labels[train])
        losses.append(log_loss(labels[test], model.predict_proba(features[test])))
        tunemq.report(step=len(losses), log_loss=sum(losses) / len(losses))
    return model.fit(features, labels)


if __name__ == "__main__":
    data = load_breast_cancer(return_X_y=True)
    features, test_features, labels, test_labels = train_test_split(*data, random_state=0)
    results = tunemq.Tuner(
        functools.partial(cross_validate, features=features, labels=labels),
        params={
            "learning_rate": tunemq.loguniform(0.01, 1),
            "max_iter": tunemq.loginteger(10, 100),
            "max_leaf_nodes": [4, 8, 16, 32],
            "l2_regularization": tunemq.loguniform(1e-3, 10),
        },
        minimize="log_loss",
        trials=int(sys.argv[1]) if len(sys.argv) > 1 else 40,
        early_stopping={"method": "asha", "min_step": 2, "max_step": FOLDS, "reduction": 2},
    ).fit()
    print("best:", results.best.params)
    print("accuracy on held-out data:", results.best.value.score(test_features, test_labels))
