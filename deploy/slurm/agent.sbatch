#!/bin/bash
# One agent for each task of a job array. Each takes the cores, memory and GPUs that Slurm gives
# it, and leaves once it has been idle for a while. Options for sbatch override those below, and
# arguments after the script go to the agent.
#
#     export TUNEMQ_BROKER=tcp://login:7700 TUNEMQ_KEY=$HOME/keys/agent.key
#     sbatch --array=1-8 --gpus-per-node=1 agent.sbatch --label pool=slurm
#
#SBATCH --job-name=tunemq-agent
#SBATCH --output=tunemq-agent-%j.log
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=12:00:00
# Slurm signals the agent alone before the time is up, so that the trials which have outlasted the
# draining write a checkpoint and move on.
#SBATCH --signal=B:TERM@120
set -euo pipefail

# Stated, for clusters that confine a job with neither affinity nor cgroups.
limits=(--cpus "$SLURM_CPUS_ON_NODE")
if ((${SLURM_MEM_PER_NODE:-0} > 0)); then
  limits+=(--memory "${SLURM_MEM_PER_NODE}MiB")
fi

# It takes no new trial in the last tenth of its time, or in the last DRAIN_SECONDS.
end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$SLURM_JOB_ID" --format %e | head -n 1)
if [[ $end =~ ^[0-9]+$ ]]; then
  left=$((end - $(date +%s)))
  working=$((left - ${DRAIN_SECONDS:-left / 10}))
  if ((working <= 0)); then
    echo "DRAIN_SECONDS leaves no time for trials: this job ends in $left s." >&2
    exit 2
  fi
  limits+=(--drain-after "${working}s")
fi

exec tunemq agent --name "slurm-$SLURM_JOB_ID" --idle-exit "${IDLE_EXIT:-5m}" "${limits[@]}" "$@"
