"""Each trial stores a file, and the study is kept in a journal."""

import os
import tempfile
from pathlib import Path

import optuna
from optuna.artifacts import (
    FileSystemArtifactStore,
    download_artifact,
    get_all_artifact_meta,
    upload_artifact,
)
from optuna.storages.journal import JournalFileBackend

os.mkdir("files")
store = FileSystemArtifactStore("files")


def objective(trial):
    x = trial.suggest_float("x", 0, 1)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.txt")
        model.write_text(repr(x))
        key = upload_artifact(artifact_store=store, file_path=str(model), study_or_trial=trial)
    trial.set_user_attr("model", key)
    trial.set_user_attr("files", [meta.filename for meta in get_all_artifact_meta(trial)])
    return x


def open_journal():
    return optuna.storages.JournalStorage(JournalFileBackend("journal.log"))


optuna.create_study(study_name="files", storage=open_journal()).optimize(objective, n_trials=3)
best = optuna.load_study(study_name="files", storage=open_journal()).best_trial
download_artifact(artifact_store=store, artifact_id=best.user_attrs["model"], file_path="best.txt")
print(float(Path("best.txt").read_text()) == best.value, best.user_attrs["files"])
