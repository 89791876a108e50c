"""How often the hint on an edge is given where a wider range would pay, and where it would not."""

import dataclasses
import math
import random
from collections import Counter

from ..search.report import table_of_counts
from ..search.tasks import Parameter, Task, regret_of
from .advisor import Advisor
from .hints import WORTHWHILE

TRIALS = 25
VALUES_TRIED_BEYOND = 10


def can_be_cut(parameter: Parameter) -> bool:
    if parameter.kind == "choice" or parameter.log or parameter.when:
        return False
    return parameter.kind == "real" or parameter.high - parameter.low >= 4


def judge(advisor: Advisor, task: Task, seed: int) -> tuple[bool, bool]:
    """Searches without the top of one range. Gives whether that cost something, and was said."""
    chance = random.Random(f"cut {seed}")
    whole = chance.choice([one for one in task.space if can_be_cut(one)])
    rounded = math.ceil if whole.kind == "int" else float
    end = rounded(whole.low + chance.uniform(0.3, 0.7) * (whole.high - whole.low))
    space = [dataclasses.replace(one, high=end) if one == whole else one for one in task.space]
    narrow = dataclasses.replace(task, space=space)
    runs = advisor.search(narrow, seed, TRIALS)
    advice = advisor.advise(narrow, runs)

    chosen = runs[advice["recommended"]]
    stride = (whole.high - end) / VALUES_TRIED_BEYOND
    beyond = (rounded(end + stride * count) for count in range(1, VALUES_TRIED_BEYOND + 1))
    losses = (task.evaluate(chosen.params | {whole.name: value})[0] for value in beyond)
    pays = any(regret_of(task, loss) < chosen.true - WORTHWHILE for loss in losses)
    return pays, [whole.name, "upper"] in advice["edges"]


def in_cut_ranges(advisor: Advisor, suite: dict[str, list[Task]]) -> str:
    by_task: dict[str, Counter[str]] = {}
    for name, tasks in suite.items():
        if not any(can_be_cut(one) for one in tasks[0].space):
            continue
        counts = by_task[name] = Counter()
        for seed, task in enumerate(tasks):
            pays, hinted = judge(advisor, task, seed)
            counts.update(
                {
                    "A wider range pays": int(pays),
                    "and has the hint": int(pays and hinted),
                    "It does not": int(not pays),
                    "but has the hint": int(hinted and not pays),
                }
            )
    return table_of_counts(by_task)
