"""A study goes on from SQLite with its pickled sampler, from a copy, and from a pickle."""

import pickle

import optuna


def objective(trial):
    return abs(trial.suggest_int("n", -50, 50))


where = {"study_name": "kept", "storage": "sqlite:///kept.db"}
study = optuna.create_study(**where)
study.set_user_attr("data", "none")
study.optimize(objective, n_trials=2)

sampler = pickle.loads(pickle.dumps(study.sampler))
study = optuna.create_study(**where, sampler=sampler, load_if_exists=True)
study.optimize(objective, n_trials=2)
print([(one.study_name, one.n_trials) for one in optuna.get_all_study_summaries(where["storage"])])

memory = optuna.storages.InMemoryStorage()
optuna.copy_study(from_study_name="kept", from_storage=where["storage"], to_storage=memory)
study = pickle.loads(pickle.dumps(optuna.load_study(study_name="kept", storage=memory)))
study.optimize(objective, n_trials=1)
print(study.user_attrs, [trial.value == abs(trial.params["n"]) for trial in study.trials])
