"""Bare xargs, GNU parallel, HyperQueue and Optuna. Their rates leave out their start."""

import importlib
import multiprocessing
import subprocess
from pathlib import Path
from typing import Any

from . import workloads
from .workloads import DIGITS_TRIALS, REDUCTION, SKLEARN, SLOTS


def xargs_commands() -> float:
    words = ["xargs", "-n1", f"-P{SLOTS}", "/bin/true"]
    return workloads.rate(4000, lambda: subprocess.run(words, input=b"0\n" * 4000, check=True))


def xargs_scores() -> float:
    words = ["xargs", "-I{}", f"-P{SLOTS}", "/bin/echo", "loss={}"]
    lines = b"0.5\n" * 4000
    return workloads.rate(
        4000, lambda: subprocess.run(words, input=lines, stdout=subprocess.PIPE, check=True)
    )


def parallel_commands() -> float:
    words = ["parallel", f"-j{SLOTS}", "--joblog", "joblog", "/bin/true"]
    return workloads.rate(1500, lambda: subprocess.run(words, input=b"0\n" * 1500, check=True))


def hyperqueue_commands() -> float:
    from hyperqueue import Job, LocalCluster
    from hyperqueue.cluster import WorkerConfig

    with LocalCluster(str(Path.cwd()), WorkerConfig(cores=SLOTS)) as cluster:
        client, job = cluster.client(), Job()
        for _ in range(4000):
            job.program(["/bin/true"], stdout=None, stderr=None)
        return workloads.rate(4000, lambda: client.wait_for_jobs([client.submit(job)]))


def journal_study(pruner: Any = None) -> Any:
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(
        study_name="bench",
        storage=JournalStorage(JournalFileBackend("journal")),
        sampler=optuna.samplers.RandomSampler(),
        pruner=pruner,
        load_if_exists=True,
    )


def run_journal_trials(count: int) -> None:
    journal_study().optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=count)


def optuna_functions() -> float:
    journal_study()
    with multiprocessing.get_context("fork").Pool(SLOTS) as pool:
        return workloads.rate(600, lambda: pool.map(run_journal_trials, [600 // SLOTS] * SLOTS))


def train_digits(trial: Any) -> float:
    import optuna

    for epoch, loss in enumerate(workloads.digits(trial.number), 1):
        trial.report(loss, epoch)
        if trial.should_prune():
            raise optuna.TrialPruned
    return loss


def halving_pruner() -> Any:
    import optuna

    return optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=REDUCTION)


def optuna_digits_in_one_process() -> float:
    """In memory and on one core, as most Optuna programs run."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(pruner=halving_pruner()).optimize(train_digits, n_trials=DIGITS_TRIALS)
    return workloads.seconds_since_launch()


def run_digits_trials(_slot: int) -> None:
    study = journal_study(halving_pruner())
    while len(study.get_trials(deepcopy=False)) < DIGITS_TRIALS:
        study.optimize(train_digits, n_trials=1)


def optuna_digits() -> float:
    """On both cores: two processes share a journal file, and are forked after the imports."""
    for module in SKLEARN:
        importlib.import_module(module)
    journal_study()
    with multiprocessing.get_context("fork").Pool(SLOTS) as pool:
        pool.map(run_digits_trials, range(SLOTS), chunksize=1)
    return workloads.seconds_since_launch()
