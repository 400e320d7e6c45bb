#!/bin/bash
# Usage: resume.sbatch INPUT -o OUTPUT [ARGUMENTS for distscan]. A scan of a file that may outlast
# its time limit: shortly before that, the job puts itself back in the queue, and then goes on.
#SBATCH --job-name=distscan --output=distscan-%j.out --open-mode=append --time=30
#SBATCH --nodes=2 --ntasks-per-node=4 --requeue --signal=B:USR1@120
set -e
# Slurm runs a copy of this script, but knows where it came from.
submitted=$(squeue --noheader --job="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/launch.sh
source "$(dirname "${submitted%%.sbatch*}")/launch.sh"

requeue() {
  ((${SLURM_RESTART_COUNT:-0} < DISTSCAN_REQUEUES)) || return 0
  echo "distscan: the time limit is near, so the job goes back in the queue" >&2
  scontrol requeue "$SLURM_JOB_ID"
}
trap requeue USR1

# In the background, since bash runs a trap only between commands. The signal ends a wait.
launch "$@" --resume &
scan=$!
while true; do
  wait "$scan" && exit
  status=$?
  kill -0 "$scan" 2>/dev/null || exit "$status"
done
