"""A sampler and a pruner of the program's own, and an objective that is an object."""

import random

import optuna


class NearTheBest(optuna.samplers.BaseSampler):
    def __init__(self, seed):
        self.chance = random.Random(seed)

    def infer_relative_search_space(self, study, trial):
        return optuna.search_space.intersection_search_space(study.get_trials(deepcopy=False))

    def sample_relative(self, study, trial, search_space):
        return {
            name: min(max(self.chance.gauss(study.best_params[name], 1), one.low), one.high)
            for name, one in search_space.items()
        }

    def sample_independent(self, study, trial, param_name, param_distribution):
        return self.chance.uniform(param_distribution.low, param_distribution.high)


class BehindTheFirst(optuna.pruners.BasePruner):
    def prune(self, study, trial):
        step = trial.last_step
        return trial.intermediate_values[step] > study.trials[0].intermediate_values[step]


class Distance:
    def __init__(self, target):
        self.target = target

    def __call__(self, trial):
        total = 0
        for step, (name, wanted) in enumerate(self.target.items()):
            total += abs(trial.suggest_float(name, -3, 3) - wanted)
            trial.report(total, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return total


study = optuna.create_study(sampler=NearTheBest(5), pruner=BehindTheFirst())
study.optimize(Distance({"x": 1, "y": -1}), n_trials=6)
for trial in study.trials:
    print(trial.state.name, trial.params, trial.value)
