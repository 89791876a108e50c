"""Standard test functions. Each seed moves the optimum, so no tuner gains from where it lies."""

import math
import random
import statistics
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from math import cos, exp, pi, sin, sqrt

from .tasks import Losses, Parameter, Params, Task, Tasks

Vector = list[float]


def sphere(x: Vector) -> float:
    return sum(v * v for v in x)


def ellipsoid(x: Vector) -> float:
    """Schwefel's problem 1.2, whose axes are not the coordinates."""
    return sum(sum(x[: i + 1]) ** 2 for i in range(len(x)))


def rosenbrock(x: Vector) -> float:
    return sum(100 * (b + 1 - (a + 1) ** 2) ** 2 + a * a for a, b in pairwise(x))


def ackley(x: Vector) -> float:
    ripple = sum(cos(2 * pi * v) for v in x) / len(x)
    return 20 + math.e - 20 * exp(-0.2 * sqrt(sphere(x) / len(x))) - exp(ripple)


def rastrigin(x: Vector) -> float:
    return sum(v * v + 10 - 10 * cos(2 * pi * v) for v in x)


def levy(x: Vector) -> float:
    w = [v / 4 for v in x]
    middle = sum(v * v * (1 + 10 * sin(pi * v + 1) ** 2) for v in w[:-1])
    return sin(pi * w[0]) ** 2 + middle + w[-1] ** 2 * (1 + sin(2 * pi * w[-1]) ** 2)


def styblinski_tang(x: Vector) -> float:
    return sum((v**4 - 16 * v * v + 5 * v) / 2 + 39.16616571 for v in x)


def griewank(x: Vector) -> float:
    return 1 + sphere(x) / 4000 - math.prod(cos(v / sqrt(i)) for i, v in enumerate(x, 1))


def zakharov(x: Vector) -> float:
    lean = sum(i * v / 2 for i, v in enumerate(x, 1))
    return sphere(x) + lean**2 + lean**4


def schwefel(x: Vector) -> float:
    return sum(418.98288728 - v * sin(sqrt(abs(v))) for v in x)


def different_powers(x: Vector) -> float:
    return sqrt(sum(abs(v) ** (2 + 4 * i / (len(x) - 1)) for i, v in enumerate(x)))


def branin(x: Vector) -> float:
    a, b = x[0] + 2.5, x[1] + 7.5
    valley = b - 5.1 * a * a / (4 * pi * pi) + 5 * a / pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * pi)) * cos(a) + 10 - 0.39788735


def goldstein_price(x: Vector) -> float:
    a, b = x[0], x[1] - 1
    left = 19 - 14 * a + 3 * a * a - 14 * b + 6 * a * b + 3 * b * b
    right = 18 - 32 * a + 12 * a * a + 48 * b - 36 * a * b + 27 * b * b
    return (1 + (a + b + 1) ** 2 * left) * (30 + (2 * a - 3 * b) ** 2 * right) - 3


def beale(x: Vector) -> float:
    return sum((c - x[0] + x[0] * x[1] ** k) ** 2 for k, c in enumerate((1.5, 2.25, 2.625), 1))


HARTMANN_WELLS = (
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381)),
)


def hartmann(x: Vector) -> float:
    return 3.32236802 - sum(
        depth * exp(-sum(a * (v + 0.5 - c) ** 2 for a, v, c in zip(widths, x, centre, strict=True)))
        for depth, widths, centre in HARTMANN_WELLS
    )


def cliff(x: Vector) -> float:
    """Fails just beyond the optimum, as training does when the learning rate is too high."""
    return math.nan if x[0] + x[1] > 0.5 else sum(abs(v) for v in x)


def reals(count: int) -> list[Parameter]:
    return [Parameter(f"x{i}", "real") for i in range(count)]


def draw(space: list[Parameter], chance: random.Random) -> Params:
    params: Params = {}
    for p in space:
        if p.when and params.get(p.when[0]) != p.when[1]:
            continue
        if p.kind == "choice":
            params[p.name] = chance.choice(p.values)
        elif p.kind == "int" and not p.log:
            params[p.name] = chance.randint(int(p.low), int(p.high))
        elif p.log:
            number = p.low * (p.high / p.low) ** chance.random()
            params[p.name] = round(number) if p.kind == "int" else number
        else:
            params[p.name] = chance.uniform(p.low, p.high)
    return params


def scored(space: list[Parameter], loss: Callable[[Params], float], noise: float = 0) -> Task:
    """`loss` is 0 at its optimum; `noise` is a share of its median."""
    chance = random.Random(0)
    sample = [loss(draw(space, chance)) for _ in range(201)]
    median = statistics.median(value for value in sample if math.isfinite(value))
    return Task(space, lambda params: [loss(params)], [0], [median], noise * median)


def shifted(
    function: Callable[[Vector], float],
    size: int,
    radius: float,
    seed: int,
    shift: float = 0.6,
    noise: float = 0,
) -> Task:
    """The box of that radius, mirrored at random and moved by up to `shift` radii on each axis."""
    chance = random.Random(seed)
    axes = [(chance.choice((-1, 1)), chance.uniform(-shift, shift)) for _ in range(size)]

    def loss(params: Params) -> float:
        return function(
            [radius * (s * (2 * params[f"x{i}"] - 1) + by) for i, (s, by) in enumerate(axes)]
        )

    return scored(reals(size), loss, noise)


def network(seed: int) -> Task:
    """Like tuning a network: the best rate depends on the optimizer, and one knob is idle."""
    chance = random.Random(seed)
    optimizers = chance.sample(["adam", "sgd", "rmsprop"], 3)
    activations = chance.sample(["relu", "gelu", "tanh", "elu"], 4)
    rates = [chance.uniform(-4.5, -1.5) for _ in optimizers]
    layers, width, momentum = chance.randint(2, 7), chance.uniform(5, 9), chance.uniform(0.5, 0.9)
    space = [
        Parameter("optimizer", "choice", values=sorted(optimizers)),
        Parameter("activation", "choice", values=sorted(activations)),
        Parameter("rate", "real", 1e-6, 1, log=True),
        Parameter("layers", "int", 1, 8),
        Parameter("width", "int", 16, 1024, log=True),
        Parameter("idle", "real"),
        Parameter("momentum", "real", when=("optimizer", optimizers[0])),
    ]

    def loss(p: Params) -> float:
        rank = optimizers.index(p["optimizer"])
        excess = math.log10(p["rate"]) - rates[rank]
        total = 0.15 * rank + 0.1 * activations.index(p["activation"])
        total += 2 * math.tanh(excess**2 * (0.5 if excess > 0 else 0.15))
        total += 0.03 * (p["layers"] - layers) ** 2
        total += 0.05 * math.log2(p["width"] / round(2**width)) ** 2
        return float(total + ((p["momentum"] - momentum) ** 2 if rank == 0 else 0))

    return scored(space, loss)


def switched(size: int, switches: int, function: Callable[[Vector], float], seed: int) -> Task:
    """Each choice costs something and also moves the optimum of one real parameter."""
    chance = random.Random(seed)
    orders = [chance.sample("abcd", 4) for _ in range(switches)]
    centre = [chance.uniform(0.3, 0.7) for _ in range(size)]
    space = reals(size) + [Parameter(f"c{i}", "choice", values="abcd") for i in range(switches)]

    def loss(params: Params) -> float:
        ranks = [order.index(params[f"c{i}"]) for i, order in enumerate(orders)]
        x = [10 * (params[f"x{i}"] - centre[i]) for i in range(size)]
        for i, rank in enumerate(ranks):
            x[i] += (0, 1, -1, 2)[rank]
        return function(x) + sum(ranks)

    return scored(space, loss)


def zdt(power: float, seed: int) -> Task:
    """Zitzler, Deb and Thiele's first two problems, with the front moved off the boundary."""
    chance = random.Random(seed)
    centre = [chance.uniform(0.2, 0.8) for _ in range(5)]

    def losses(params: Params) -> Losses:
        g = 1 + 9 * sum(abs(params[f"x{i}"] - c) for i, c in enumerate(centre, 1)) / 5
        return [params["x0"], g * (1 - (params["x0"] / g) ** power)]

    return Task(reals(6), losses, [0, 0], [1.1, 4])


def learning_curves(haste: float, seed: int) -> Task:
    """With `haste`, curves cross: the sets that learn fastest end worse than the optimum."""
    chance = random.Random(seed)
    centre = [chance.uniform(0.2, 0.5) for _ in range(4)]

    def curve(params: Params) -> Losses:
        x = [params[f"x{i}"] - c for i, c in enumerate(centre)]
        speed = 0.12 * exp(haste * (x[0] + x[1]))
        floor = 0.8 * math.tanh(sphere(x))
        return [floor + (1 - floor) * exp(-speed * t) * (1 - t / 50) for t in range(1, 51)]

    final = scored(reals(4), lambda params: curve(params)[-1])
    return Task(final.space, curve, final.best, final.typical, steps=50)


FUNCTIONS: Tasks = {
    "branin_2": partial(shifted, branin, 2, 7.5, shift=0.1),
    "goldstein_price_2": partial(shifted, goldstein_price, 2, 2),
    "rosenbrock_4": partial(shifted, rosenbrock, 4, 3),
    "ackley_5": partial(shifted, ackley, 5, 20),
    "rastrigin_5": partial(shifted, rastrigin, 5, 5.12),
    "cliff_5": partial(shifted, cliff, 5, 2),
    "hartmann_6": partial(shifted, hartmann, 6, 0.5, shift=0.1),
    "styblinski_tang_6": partial(shifted, styblinski_tang, 6, 5, shift=0.1),
    "ellipsoid_8": partial(shifted, ellipsoid, 8, 5),
    "levy_10": partial(shifted, levy, 10, 10),
    "ackley_16": partial(shifted, ackley, 16, 20),
    "sphere_20": partial(shifted, sphere, 20, 5),
    "noisy_sphere_6": partial(shifted, sphere, 6, 5, noise=0.05),
    "mixed_network_7": network,
    "mixed_sphere_8": partial(switched, 5, 3, sphere),
}

# Never use these to choose a design or a default; they show whether one carries over.
HELD_OUT: Tasks = {
    "beale_2": partial(shifted, beale, 2, 4.5, shift=0.2),
    "schwefel_3": partial(shifted, schwefel, 3, 475, shift=0.05),
    "zakharov_6": partial(shifted, zakharov, 6, 5),
    "griewank_8": partial(shifted, griewank, 8, 600),
    "different_powers_10": partial(shifted, different_powers, 10, 5),
    "rastrigin_12": partial(shifted, rastrigin, 12, 5.12),
    "rosenbrock_20": partial(shifted, rosenbrock, 20, 3),
    "noisy_hartmann_6": partial(shifted, hartmann, 6, 0.5, shift=0.1, noise=0.03),
    "mixed_ackley_6": partial(switched, 4, 2, ackley),
}

CURVES: Tasks = {
    "parallel_curves": partial(learning_curves, 0),
    "crossing_curves": partial(learning_curves, 1.5),
}
FRONTS: Tasks = {"zdt1_6": partial(zdt, 0.5), "zdt2_6": partial(zdt, 2)}
