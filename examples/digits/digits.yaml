# Tunes an ordinary scikit-learn script, and stops the trials that fall behind.
#
#     tunemq run examples/digits/digits.yaml

command: python3 train.py {args}
minimize: val_loss
metrics: [val_accuracy]
params:
  lr: {loguniform: [1e-5, 0.1]}
  l2: {loguniform: [1e-6, 1]}
  width: [16, 32, 64, 128]
  layers: {int: [1, 3]}
  optimizer: [adam, sgd]
  momentum: {uniform: [0, 0.99], when: {optimizer: sgd}}
  epochs: 27
trials: 40
early_stopping: {method: asha, min_step: 3, max_step: 27}
# Importing takes longer than most of these trials, so it is done once for each core.
preload: [sklearn.datasets, sklearn.metrics, sklearn.model_selection, sklearn.neural_network]
