#!/bin/bash
# Usage: scaling.sbatch [ARGUMENTS for distscan]. Strong and weak scaling on 1, 2, 4, ... ranks, up
# to all. DISTSCAN_SHARD is the number of elements on each rank when all take part.
#SBATCH --job-name=distscan-scaling --output=distscan-%j.out --time=30
#SBATCH --nodes=2 --ntasks-per-node=4 --gpus-per-node=4
set -e
# Slurm runs a copy of this script, but knows where it came from.
submitted=$(squeue --noheader --job="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/launch.sh
source "$(dirname "${submitted%%.sbatch*}")/launch.sh"

shard=${DISTSCAN_SHARD:-67108864} repeats=${DISTSCAN_REPEATS:-3} logs=scaling-$SLURM_JOB_ID
[[ "$shard $repeats" =~ ^[1-9][0-9]*\ [1-9][0-9]*$ ]] ||
  die "DISTSCAN_SHARD and DISTSCAN_REPEATS take positive whole numbers, in plain digits"

mkdir -p "$logs"
for ranks in $(rank_counts); do
  for ((run = 1; run <= repeats; run++)); do
    launch_on "$ranks" "$@" --quiet --count $((shard * tasks)) --log "$logs/strong-$ranks-$run.json"
    launch_on "$ranks" "$@" --quiet --count $((shard * ranks)) --log "$logs/weak-$ranks-$run.json"
  done
done >/dev/null
python3 "$scripts/scaling.py" "$logs"
