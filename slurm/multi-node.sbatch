#!/bin/bash
# Usage: multi-node.sbatch INPUT -o OUTPUT [ARGUMENTS for distscan]. A scan of a file on several
# nodes, which must all see both files.
#SBATCH --job-name=distscan --output=distscan-%j.out --time=30
#SBATCH --nodes=2 --ntasks-per-node=4 --gpus-per-node=4
set -e
# Slurm runs a copy of this script, but knows where it came from.
submitted=$(squeue --noheader --job="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/launch.sh
source "$(dirname "${submitted%%.sbatch*}")/launch.sh"

launch "$@"
