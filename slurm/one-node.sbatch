#!/bin/bash
# Usage: one-node.sbatch [ARGUMENTS for distscan]. A scan on the eight GPUs of one node.
#SBATCH --job-name=distscan --output=distscan-%j.out --time=10
#SBATCH --nodes=1 --ntasks-per-node=8 --gpus-per-node=8
set -e
# Slurm runs a copy of this script, but knows where it came from.
submitted=$(squeue --noheader --job="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/launch.sh
source "$(dirname "${submitted%%.sbatch*}")/launch.sh"

launch "$@"
