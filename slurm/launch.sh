# shellcheck shell=bash
# What the batch scripts share: the site's settings, its modules, and starting distscan.

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=slurm/site.sh
source "$scripts/site.sh"

die() {
  echo "distscan: $1" >&2
  exit 2
}

load_modules() {
  local names
  read -ra names <<<"$DISTSCAN_MODULES"
  ((${#names[@]})) || return 0
  # A batch script is not a login shell, so it may lack the `module` function.
  # shellcheck source=/dev/null
  command -v module >/dev/null || source /etc/profile || true
  module load "${names[@]}" || die "cannot load the modules '$DISTSCAN_MODULES'; see $scripts/site.sh"
}

find_command() {
  if [[ $DISTSCAN_COMMAND ]]; then
    command -v "$DISTSCAN_COMMAND"
  else
    PATH=$scripts/../build:$scripts/../../../bin:$PATH command -v distscan
  fi
}

# Some versions of Slurm set SLURM_NTASKS only for --ntasks. The other variable is as in "4(x2),1".
count_tasks() {
  local groups group total=0
  IFS=, read -ra groups <<<"${SLURM_TASKS_PER_NODE:-}"
  for group in "${groups[@]}"; do
    [[ $group =~ ^([0-9]+)(\(x([0-9]+)\))?$ ]] || return 1
    total=$((total + BASH_REMATCH[1] * ${BASH_REMATCH[3]:-1}))
  done
  ((total > 0)) && echo "$total"
}

# 1, 2, 4, ... and all.
rank_counts() {
  local ranks
  for ((ranks = 1; ranks < tasks; ranks *= 2)); do echo "$ranks"; done
  echo "$tasks"
}

# launch_on RANKS [ARGUMENTS for distscan]: fills the job's nodes one after another.
launch_on() {
  local ranks=$1 plugin=$DISTSCAN_MPI
  local per_node=$(((tasks + SLURM_JOB_NUM_NODES - 1) / SLURM_JOB_NUM_NODES))
  shift
  [[ $plugin == openmpi ]] && plugin=pmix
  [[ $plugin == mpich ]] && plugin=pmi2
  case $DISTSCAN_LAUNCHER in
  mpirun) mpirun -n "$ranks" "$distscan" "$@" ;;
  srun)
    # In Slurm 22.05, srun does not inherit sbatch's --cpus-per-task.
    srun --mpi="$plugin" --kill-on-bad-exit --ntasks="$ranks" \
      ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} \
      --nodes=$(((ranks + per_node - 1) / per_node)) \
      --ntasks-per-node=$((ranks < per_node ? ranks : per_node)) "$distscan" "$@"
    ;;
  *) die "DISTSCAN_LAUNCHER is '$DISTSCAN_LAUNCHER'; it takes srun or mpirun" ;;
  esac
}

# launch [ARGUMENTS for distscan]: on every task. A scan is logged; a --log of your own wins.
launch() {
  local log=(--log "distscan-$SLURM_JOB_ID.json")
  [[ ${1:-} == info || ${1:-} == bench ]] && log=()
  launch_on "$tasks" "${log[@]}" "$@"
}

tasks=${SLURM_NTASKS:-$(count_tasks)} || die "Slurm does not say how many tasks there are; use sbatch"
load_modules
distscan=$(find_command) || die "cannot find ${DISTSCAN_COMMAND:-distscan}; see $scripts/site.sh"
