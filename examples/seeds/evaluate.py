"""Cross-validates one classifier on the digits, and saves its confusion matrix."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold, cross_val_predict

MODELS = {"forest": RandomForestClassifier, "extra_trees": ExtraTreesClassifier}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--output", type=Path, default=Path())
    args = parser.parse_args()

    images, labels = load_digits(return_X_y=True)
    model = MODELS[args.model](n_estimators=30, random_state=args.seed)
    folds = StratifiedKFold(3, shuffle=True, random_state=args.seed)
    predicted = cross_val_predict(model, images, labels, cv=folds)
    np.savetxt(args.output / "confusion.csv", confusion_matrix(labels, predicted), "%d", ",")
    print(f"accuracy={np.mean(predicted == labels):.4f}")


if __name__ == "__main__":
    main()
