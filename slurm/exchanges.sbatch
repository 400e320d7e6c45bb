#!/bin/bash
# Usage: exchanges.sbatch [ARGUMENTS for distscan bench]. Times every exchange and strategy on 1, 2,
# 4, ... ranks, up to all, with DISTSCAN_SHARD elements in the device's memory on each.
#SBATCH --job-name=distscan-exchanges --output=distscan-%j.out --time=60
#SBATCH --nodes=2 --ntasks-per-node=4 --gpus-per-node=4
set -e
# Slurm runs a copy of this script, but knows where it came from.
submitted=$(squeue --noheader --job="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/launch.sh
source "$(dirname "${submitted%%.sbatch*}")/launch.sh"

shard=${DISTSCAN_SHARD:-268435456} runs=exchanges-$SLURM_JOB_ID
[[ $shard =~ ^[1-9][0-9]*$ ]] || die "DISTSCAN_SHARD takes a positive whole number, in plain digits"

mkdir -p "$runs"
for ranks in $(rank_counts); do
  launch_on "$ranks" bench "$@" --only all_ranks --count $((shard * ranks)) --json \
    >"$runs/bench-$ranks.json"
done
python3 "$scripts/exchanges.py" "$runs"
