program: train_wandb.py
method: grid
metric:
  name: val/loss
  goal: minimize
parameters:
  case:
    values: [plain, bad_plain, asks_for_online, disabled, own_agent, summary, keeps_best, two_runs]
  learning_rate:
    value: 0.25
  optimizer:
    parameters:
      momentum:
        value: 0.5
early_terminate:
  type: hyperband
  min_iter: 2
