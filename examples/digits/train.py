"""Trains a small neural network on handwritten digits. It knows nothing of tunemq."""

import argparse

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=1e-3)
    parser.add_argument("--l2", type=float, default=1e-4)
    parser.add_argument("--width", type=int, default=64)
    parser.add_argument("--layers", type=int, default=1)
    parser.add_argument("--optimizer", choices=["adam", "sgd"], default="adam")
    parser.add_argument("--momentum", type=float, default=0.9)
    parser.add_argument("--epochs", type=int, default=27)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    images, labels = load_digits(return_X_y=True)
    train_x, val_x, train_y, val_y = train_test_split(
        images / 16, labels, stratify=labels, random_state=0
    )
    model = MLPClassifier(
        hidden_layer_sizes=(args.width,) * args.layers,
        solver=args.optimizer,
        learning_rate_init=args.lr,
        alpha=args.l2,
        momentum=args.momentum,
        batch_size=64,
        random_state=0,
    )
    for epoch in range(1, args.epochs + 1):
        model.partial_fit(train_x, train_y, classes=range(10))
        loss = log_loss(val_y, model.predict_proba(val_x))
        print(f"epoch={epoch} val_loss={loss:.5f} val_accuracy={model.score(val_x, val_y):.4f}")


if __name__ == "__main__":
    main()
