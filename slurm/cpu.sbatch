#!/bin/bash
# Usage: cpu.sbatch [ARGUMENTS for distscan]. A scan without GPUs; --cpus-per-task adds threads.
#SBATCH --job-name=distscan --output=distscan-%j.out --time=30
#SBATCH --nodes=2 --ntasks-per-node=4
set -e
# Slurm runs a copy of this script, but knows where it came from.
submitted=$(squeue --noheader --job="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/launch.sh
source "$(dirname "${submitted%%.sbatch*}")/launch.sh"

launch "$@" --backend cpu
