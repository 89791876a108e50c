#!/usr/bin/env bash
# Submits agents until N of them are queued or running, or cancels queued ones that are too many.
# It ends no job that runs, since autoscale drains those. The words after N go to sbatch.
# Usage: tunemq autoscale --max 20 -- deploy/slurm/scale.sh {agents} [OPTION...] agent.sbatch [FLAG...]
#
# It counts your jobs by their name, so give each pool its own in SBATCH_JOB_NAME.
set -euo pipefail

if (($# < 2)); then
  echo "Usage: $0 N [SBATCH_OPTION...] agent.sbatch [AGENT_FLAG...]" >&2
  exit 2
fi
wanted=$1
shift
name=${SBATCH_JOB_NAME:-tunemq-agent}

jobs=$(squeue --me --name "$name" --states PENDING,CONFIGURING,RUNNING,SUSPENDED \
  --array --noheader --sort=-i --format '%i %T')
count=$(grep --count . <<<"$jobs" || true)

for (( ; count < wanted; count++)); do
  sbatch --job-name "$name" "$@"
done

# The newest go first. `--state` spares one that has started in the meantime.
while read -r id state; do
  if ((count > wanted)) && [[ $state == PENDING ]]; then
    scancel --state PENDING "$id"
    count=$((count - 1))
  fi
done <<<"$jobs"
