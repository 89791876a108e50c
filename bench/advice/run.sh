#!/usr/bin/env bash
# Measures the advice and automatic early stopping. Installs and builds what it needs; see --help.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
venv=$root/build/search-venv
curves=$root/build/recorded-curves

"$root/scripts/install-packages" test
TUNEMQ_PRESET=release "$root/scripts/build" search_driver advice_driver
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --upgrade \
  --requirement "$root/bench/search/requirements.txt" scikit-learn xgboost-cpu
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONPATH=$root
if [[ ! -f $curves/index.json ||
  -n $(find "$root"/bench/advice/{record,models,schedules,cart_pole}.py -newer "$curves/index.json") ]]; then
  "$venv/bin/python" -m bench.advice.record "$curves"
fi
exec "$venv/bin/python" -m bench.advice "$curves" "$@"
