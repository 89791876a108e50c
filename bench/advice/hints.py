"""How often the advice on searches with no noise is wrong."""

from collections import Counter

from ..search.report import table_of_counts
from ..search.tasks import Task
from .advisor import Advisor

BUDGETS = (16, 25, 50)
# More trials have paid if as many again lower the regret by this much.
WORTHWHILE = 0.01


def without_noise(advisor: Advisor, suite: dict[str, list[Task]]) -> str:
    by_task: dict[str, Counter[str]] = {}
    for name, tasks in suite.items():
        counts = by_task[name] = Counter()
        for seed, task in enumerate(tasks):
            runs = advisor.search(task, seed, 2 * max(BUDGETS))
            for budget in BUDGETS:
                advice = advisor.advise(task, runs[:budget])
                best = min(run.true for run in runs[:budget])
                paid = best - min(run.true for run in runs[: 2 * budget]) > WORTHWHILE
                said = advice["more_trials_pay"]
                counts.update(
                    {
                        "Searches": 1,
                        "Error above 0": int(advice["error"] > 0),
                        "Not the best trial": int(runs[advice["recommended"]].true > best),
                        "Tie": int(advice["leaders_tie"]),
                        "Edge": int(bool(advice["edges"])),
                        "Wrongly idle": int(any(one != "idle" for one in advice["idle"])),
                        "More paid": int(paid),
                        "Said they pay": int(said is True),
                        "and they did": int(said is True and paid),
                        "Said they do not": int(said is False),
                        "and they did not": int(said is False and not paid),
                    }
                )
    return table_of_counts(by_task)
