"""One function for each table of the report that is about a situation from situations.py."""

import dataclasses
from functools import partial
from importlib.metadata import version

from . import functions, peer, situations
from .comparisons import Bench, Runs, marked
from .report import table
from .situations import MakeTask
from .tasks import Task, Tasks, cost_to_goal, regret, share_failed

GOAL = 0.05
MOST_TRIALS_TO_GOAL = 150
SMOOTH = ("rosenbrock_4", "ackley_5", "hartmann_6", "levy_10")


def seeded(bench: Bench, make: MakeTask) -> list[Task]:
    return [make(seed) for seed in range(bench.seeds)]


def cost(bench: Bench, suite: Tasks) -> str:
    def spent(runs: Runs) -> str:
        missed = sum(not is_within(runs, seed, GOAL) for seed in range(bench.seeds))
        return f"{runs.at(0, cost_to_goal)}" + (f" ({missed} missed)" if missed else "")

    rows = []
    most = MOST_TRIALS_TO_GOAL
    for name, plain in bench.instances(suite).items():
        if not plain[0].cheapest:
            continue
        tasks = [dataclasses.replace(task, goal=GOAL) for task in plain]
        cheap = [dataclasses.replace(task, initial=[plain[0].cheapest]) for task in tasks]
        runs = [
            bench.optuna(f"{name}-goal", tasks, "tpe", most),
            bench.runs(
                f"flaml-{version('flaml')}/{name}", tasks, partial(peer.run_cfo, trials=most)
            ),
            bench.ours(f"{name}-goal", tasks, "auto", most),
            bench.ours(f"{name}-goal", tasks, "auto+cost", most),
            bench.ours(f"{name}-cheap", cheap, "auto+cost", most),
        ]
        rows.append([name, *map(spent, runs)])
    ours = ["`auto`", "With `cost`", "With `cost` and a cheap `initial`"]
    return table(["Task", "Optuna", "CFO", *ours], rows)


def is_within(runs: Runs, seed: int, limit: float) -> bool:
    """Whether the run ended with no more regret than that."""
    return regret(runs.tasks[seed], runs.traces[seed], budget=10**9) <= limit


def idle(bench: Bench, suite: Tasks) -> str:
    rows = []
    for name, make in suite.items():
        tasks = seeded(bench, partial(situations.with_idle, make))
        bar = bench.optuna(f"{name}-idle", tasks, "tpe", 64).at(64)
        rows.append([name, bar, marked(bench.ours(f"{name}-idle", tasks, "auto", 64).at(64), bar)])
    return table(["Task", "Optuna", "`auto`"], rows)


def long_searches(bench: Bench) -> str:
    tasks = seeded(bench, situations.valley)
    budgets = (250, 500, 1000)
    rows = []
    for method, most in (("auto", 1000), ("cmaes", 1000), ("tpe", 1000), ("gp", 250)):
        runs = bench.ours("valley_8", tasks, method, most)
        rows.append([f"`{method}`", *(runs.at(n) if n <= most else "" for n in budgets)])
    return table(["Method", *(f"{budget:,} trials" for budget in budgets)], rows)


def failures(bench: Bench) -> str:
    rows = []
    for name, tasks in bench.instances(situations.FAILURES).items():
        both = [bench.optuna(name, tasks, "tpe", 50), bench.ours(name, tasks, "auto", 50)]
        failed = [f"{runs.at(50, share_failed).mean:.0%}" for runs in both]
        rows.append([name, *(runs.at(50) for runs in both), *failed])
    return table(["Task", "Optuna", "`auto`", "Optuna's failures", "`auto`'s failures"], rows)


def starts(bench: Bench) -> str:
    rows = []
    for name in SMOOTH:
        make = functions.FUNCTIONS[name]
        good, bad = (
            bench.ours(
                f"{name}-{q}", seeded(bench, partial(situations.with_start, make, q)), "auto", 25
            )
            for q in (0.01, 0.8)
        )
        none = bench.ours(name, seeded(bench, make), "auto", 50)
        rows.append(
            [name, good.at(1), good.at(4), good.at(8), good.at(25), bad.at(25), none.at(25)]
        )
    heading = ["A good start", "After 4", "After 8", "After 25", "A bad start, 25", "No start, 25"]
    return table(["Task", *heading], rows)


def conditions(bench: Bench) -> str:
    rows: list[list[object]] = []
    for name, make in situations.CONDITIONAL.items():
        tasks = seeded(bench, make)
        asking = seeded(bench, partial(situations.asked_at_run_time, make))
        each = [
            bench.optuna(name, tasks, "tpe", 50),
            bench.ours(name, tasks, "auto", 50),
            bench.ours(f"{name}-asked", asking, "auto", 50),
        ]
        rows.append([name, *(runs.at(50) for runs in each)])
        if make is situations.TRAP:
            seeds = range(bench.seeds)
            missed = [sum(not is_within(r, s, situations.TRAPPED) for s in seeds) for r in each]
            rows.append(["Its best model is missed", *(f"{n} of {bench.seeds}" for n in missed)])
    return table(["Task", "Optuna", "`auto`, declared", "`auto`, asked for"], rows)


def widening(bench: Bench) -> str:
    rows = []
    for name in SMOOTH:
        make = functions.FUNCTIONS[name]
        tasks = seeded(bench, partial(situations.widened, make, 30))
        widened = bench.ours(f"{name}-widened", tasks, "auto", 45)
        fresh = bench.ours(name, seeded(bench, make), "auto", 50)
        rows.append([name, widened.at(30), widened.at(45), fresh.at(30)])
    heading = ["30 in the narrow range", "15 more in the wide one", "30 fresh in the wide one"]
    return table(["Task", *heading], rows)
