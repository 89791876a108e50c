#!/usr/bin/env bash
# Measures tunemq.optuna beside plain Optuna. Installs and builds what it needs; see --help.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
venv=$root/build/search-venv

"$root/scripts/install-packages" test
TUNEMQ_PRESET=release "$root/scripts/build" all search_driver
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --upgrade \
  --requirement "$root/bench/optuna_layer/requirements.txt"
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONPATH=$root:$root/client/python \
  exec "$venv/bin/python" -m bench.optuna_layer "$@"
