#!/bin/bash
# One agent for each task of a job array. Each takes the cores, memory and GPUs that Slurm gives
# it, and leaves once it has been idle for a while. Options for sbatch override those below, and
# arguments after the script go to the agent.
#
#     export TUNEMQ_BROKER=tcp://login:7700 TUNEMQ_KEY=$HOME/keys/client.key
#     sbatch --array=1-8 --gpus-per-node=1 agent.sbatch --label pool=slurm
#
#SBATCH --job-name=tunemq-agent
#SBATCH --output=tunemq-agent-%j.log
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=12:00:00
# Slurm signals the agent alone before the time is up, so that trials checkpoint and move on.
#SBATCH --signal=B:TERM@120
set -euo pipefail

# Stated, for clusters that confine a job with neither affinity nor cgroups.
limits=(--cpus "$SLURM_CPUS_ON_NODE")
if ((${SLURM_MEM_PER_NODE:-0} > 0)); then
  limits+=(--memory "${SLURM_MEM_PER_NODE}MiB")
fi

exec tunemq agent --name "slurm-$SLURM_JOB_ID" --idle-exit "${IDLE_EXIT:-5m}" "${limits[@]}" "$@"
