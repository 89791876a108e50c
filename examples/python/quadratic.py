"""The smallest search: a function of its parameters returns a score."""

import tunemq


def distance(params: dict[str, float]) -> float:
    return (params["x"] - 2) ** 2 + (params["y"] + 1) ** 2


if __name__ == "__main__":
    space = {"x": tunemq.uniform(-5, 5), "y": tunemq.uniform(-5, 5)}
    results = tunemq.Tuner(distance, space, minimize="distance", trials=40).fit()
    print(results.best.params, results.best.score)
