"""How good the recommended set is under noise, and how true its score and its error are."""

from statistics import mean

from ..search.report import Estimate, table
from ..search.tasks import Task
from .advisor import Advice, Advisor, Run

NOISE = 0.1
TRIALS = 64
CONFIRM = 12


def judged(results: list[tuple[list[Run], Advice]]) -> list[object]:
    truths = [runs[advice["recommended"]].true for runs, advice in results]
    misses = [advice["loss"] - true for (_, advice), true in zip(results, truths, strict=True)]
    covered = [abs(miss) <= 2 * a["error"] for (_, a), miss in zip(results, misses, strict=True)]
    return [Estimate.of(truths), f"{mean(misses) / NOISE:+.2f}", f"{mean(covered):.0%}"]


def under_noise(advisor: Advisor, suite: dict[str, list[Task]]) -> str:
    rows = []
    for name, tasks in suite.items():
        lucky, plain, confirmed = [], [], []
        for seed, task in enumerate(tasks):
            runs = advisor.search(task, seed, TRIALS, NOISE)
            lucky.append(min(runs, key=lambda run: run.seen))
            plain.append((runs, advisor.advise(task, runs)))
            runs = advisor.confirmed(task, runs, CONFIRM, NOISE)
            confirmed.append((runs, advisor.advise(task, runs)))
        luck = f"{mean(run.seen - run.true for run in lucky) / NOISE:+.2f}"
        regret = Estimate.of(run.true for run in lucky)
        rows.append([name, regret, luck, *judged(plain), *judged(confirmed)])
    heading = ["Task", "Best trial", "Bias", "`recommended`", "Bias", "Covered"]
    return table([*heading, f"`confirm: {CONFIRM}`", "Bias", "Covered"], rows)
