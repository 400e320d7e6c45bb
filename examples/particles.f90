! In Fortran: drops the particles that have left, and makes row pointers for their neighbour lists.
program particles
  use, intrinsic :: iso_fortran_env, only: int64
  use mpi_f08
  use distscan
  implicit none

  type(distscan_context) :: context
  real :: places(3, 1000)
  integer :: neighbours(1000), rank, kept, i
  integer(int64) :: before, pairs
  integer(int64), allocatable :: starts(:)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call distscan_context_create(context, MPI_COMM_WORLD, backend=DISTSCAN_BACKEND_CPU)

  places = spread([(real(mod(i, 10) - rank), i=1, 1000)], 1, 3)
  call distscan_compact(context, places, places(1, :) > 0, kept, offset=before)

  neighbours(:kept) = nint(places(1, :kept))
  allocate (starts(kept + 1))
  call distscan_scan(context, neighbours(:kept), starts, form=DISTSCAN_OFFSETS)
  call distscan_count_offset(MPI_COMM_WORLD, sum(neighbours(:kept)), total=pairs)

  print '(*(g0))', 'rank ', rank, ' has particles ', before + 1, ' to ', before + kept, &
    ' and pairs ', starts(1) + 1, ' to ', starts(kept + 1), ' of ', pairs
  call distscan_context_destroy(context)
  call MPI_Finalize()
end program
