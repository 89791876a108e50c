"""The program's own processes share a study through a journal."""

import multiprocessing

import optuna
from optuna.storages.journal import JournalFileBackend


def objective(trial):
    return trial.suggest_float("x", -1, 1) ** 2


def open_study():
    storage = optuna.storages.JournalStorage(JournalFileBackend("journal.log"))
    return optuna.create_study(study_name="pooled", storage=storage, load_if_exists=True)


def work(count):
    open_study().optimize(objective, n_trials=count)


if __name__ == "__main__":
    work(1)
    with multiprocessing.Pool(2) as pool:
        pool.map(work, [2, 2])
    print([trial.value == trial.params["x"] ** 2 for trial in open_study().trials])
