x-range: &range {int: [1, 9]}
name: all
command: python3 train.py "{lr}" {{lr}} --to={budget} {flags} {config}
config: {template: sim.ini}
capture: [keras, wandb]
metrics_file: logs/*.csv
keep_dir: true
arguments: {style: python, nested: [net]}
maximize: [acc]
minimize: time
params:
  lr: {loguniform: [1e-5, 0.1]}
  drop: {uniform: [0, 0.5], step: 0.1, when: {opt: [sgd]}}
  noise: {lognormal: [0, 1]}
  opt: {choice: [adam, sgd], weights: [1, 2]}
  net: {params: {depth: {<<: *range, step: 2}, size: {value: [1, {a: null}]}}}
search: {method: tpe, startup: 4}
trials: unlimited
seed: -1
initial:
  - {opt: sgd, drop: 0.3, net: {depth: 3}}
constraints: {ms: {min: 0, max: 20}}
pattern: 'took (?P<time>\S+)'
early_stopping: {method: hyperband, min_step: auto, max_step: 27, rungs: synchronous, budget: 4}
stop: {time: 1h30m, target: 0.9, plateau: 5, failures: 2}
resources: {cpus: "{net.depth}", gpus: 0.5, memory: 2GiB, labels: {a: 3.10}, fallback: cpu}
watchdog: {idle: off, timeout: 500ms}
sandbox: strict
setup: |
  echo "é"
env: {A: !!str 1}
checkpoints: {keep_best: 2}
trial_name: "{opt}-{trial}"
preload: [numpy]
