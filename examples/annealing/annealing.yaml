# Tunes a C++ program that reports on the socket. Hyperband pauses trials at a checkpoint, and
# lets the best of them go on from there.
#
#     tunemq run examples/annealing/annealing.yaml
#     tunemq pull annealing best out      # the shortest tour

setup: c++ -std=c++17 -O2 -I../../client/include anneal.cpp -o anneal
command: ./anneal
minimize: length
params:
  temperature: {loguniform: [1e-3, 1]}
  cooling: {uniform: [0.5, 0.99]}
  move: [reverse, swap]
  cities: 300
trials: 50
early_stopping: {method: hyperband, min_step: 3, max_step: 27}
