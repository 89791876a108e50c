# A batch of jobs: there is no objective, so every combination runs once.
#
#     tunemq run examples/seeds/seeds.yaml
#     tunemq results seeds
#     tunemq pull seeds 0 out      # the confusion matrix of the first job

command: python3 evaluate.py {args} --output={trial_dir}
metrics: [accuracy]
params:
  model: [forest, extra_trees]
  seed: [1, 2, 3]
retries: 1
watchdog: {timeout: 10m}
