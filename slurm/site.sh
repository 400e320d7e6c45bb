# shellcheck shell=bash
# Everything that depends on the cluster. Put your values after the equals signs; a variable of the
# same name in the environment wins.

: "${DISTSCAN_ACCOUNT:=}"       # empty for your default
: "${DISTSCAN_GPU_PARTITION:=}" # empty for the cluster's default
: "${DISTSCAN_CPU_PARTITION:=}"
: "${DISTSCAN_MODULES:=}"       # those that distscan was built with: gcc openmpi cuda
: "${DISTSCAN_MPI:=openmpi}"    # openmpi, mpich, or a plugin from `srun --mpi=list`
: "${DISTSCAN_LAUNCHER:=srun}"  # srun or mpirun
: "${DISTSCAN_REQUEUES:=20}"    # how often the resume job may go back in the queue
: "${DISTSCAN_COMMAND:=}"       # empty for the one built or installed with these scripts
