program: train.py
method: bayes
run_cap: 9
metric: {name: val/loss, goal: minimize, target: 0}
command: ["${env}", "${program}", 3, "${args_json}"]
early_terminate: {type: hyperband, max_iter: 27, s: 2, eta: 3}
parameters:
  a: {min: 1, max: 4}
  b: {distribution: q_log_uniform, min: 1, max: 3, q: 2}
  c: {parameters: {d: {values: [x, 1], probabilities: [0.5, 0.5]}}}
  e: {distribution: q_normal, mu: 1, sigma: 2, q: 0.5}
