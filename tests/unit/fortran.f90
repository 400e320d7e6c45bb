! Module distscan, beside plain loops.
program fortran
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  use distscan
  implicit none

  type(distscan_context) :: world, alone
  integer :: rank, ranks, stat, failures = 0
  character(200) :: errmsg
  logical :: is_last

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  is_last = rank == ranks - 1
  call distscan_context_create(world, MPI_COMM_WORLD, backend=DISTSCAN_BACKEND_CPU, threads=2)
  call distscan_context_create(alone, MPI_COMM_SELF%MPI_VAL, DISTSCAN_BACKEND_CPU)

  call test_offsets()
  call test_kinds()
  call test_operators()
  call test_dimensions()
  call test_sections()
  call test_segments()
  call test_compaction()
  call test_partitions()
  call test_errors()

  call distscan_context_destroy(alone)
  call distscan_context_destroy(world)
  call distscan_scan(world, [1], stat=stat, errmsg=errmsg)
  call expect_error('has not been created')
  call MPI_Finalize()
  call distscan_count_offset(MPI_COMM_WORLD, 1, stat=stat, errmsg=errmsg)
  call expect_error('MPI')
  if (failures > 0) error stop 1

contains

  subroutine expect(what, holds)
    character(*), intent(in) :: what
    logical, intent(in) :: holds
    if (holds) return
    write (error_unit, '(a, i0, 2a)') 'rank ', rank, ' fails: ', what
    failures = failures + 1
  end subroutine

  subroutine expect_error(part, status)
    character(*), intent(in) :: part
    integer, optional, intent(in) :: status
    integer :: wanted
    wanted = DISTSCAN_ERROR_ARGUMENT
    if (present(status)) wanted = status
    call expect(part//', not '//trim(errmsg), stat == wanted .and. index(errmsg, part) > 0)
    errmsg = ''
  end subroutine

  subroutine test_offsets()
    integer :: offset, total, counts(6)
    integer(int64) :: offsets(3), totals(3)
    call distscan_count_offset(MPI_COMM_WORLD, 7, offset, total)
    call expect('one count', offset == 7*rank .and. total == 7*ranks)
    counts = [1, -1, rank, -1, huge(0), -1]
    call distscan_count_offset(MPI_COMM_WORLD%MPI_VAL, counts(::2), offsets(3:1:-1), totals)
    call expect('counts', all(offsets == [int(huge(0), int64)*rank, rank*(rank - 1_int64)/2, 1_int64*rank]))
    call expect('totals', totals(1) == ranks .and. totals(3) == int(huge(0), int64)*ranks)
    call distscan_count_offset(MPI_COMM_WORLD, 2_int64**31, offset, stat=stat, errmsg=errmsg)
    call expect_error('use integer(int64)', DISTSCAN_ERROR_OVERFLOW)
    call distscan_count_offset(MPI_COMM_WORLD, merge(-1, 1, is_last), offset, stat=stat, errmsg=errmsg)
    call expect_error(merge('negative', 'another ', is_last))
  end subroutine

  subroutine test_kinds()
    integer, parameter :: terms(3) = [3, 0, 2], sums(3) = [3, 3, 5]
    integer(int8) :: i8(3)
    integer(int16) :: i16(3)
    integer(int64) :: i64(0:3), total
    real(real32) :: r32(3)
    real(real64) :: r64(3)
    complex(real32) :: c32(3)
    complex(real64) :: c64(3)
    i8 = int(terms, int8); i16 = int(terms, int16); r32 = terms; c32 = cmplx(terms, 1); c64 = c32
    call distscan_scan(world, r32, r64, init=0.5)
    call distscan_scan(world, i8)
    call distscan_scan(world, i16)
    call distscan_scan(world, r32)
    call distscan_scan(world, c32)
    call distscan_scan(world, c64, init=(0, 10))
    call expect('integers', all(i8 == 5*rank + sums .and. i16 == i8))
    call expect('reals', all(r32 == i8 .and. r64 == i8 + 0.5))
    call expect('complex numbers', all(c32 == cmplx(i8, 3*rank + [1, 2, 3]) .and. c64 == c32 + (0, 10)))
    call distscan_scan(world, terms, i64, form=DISTSCAN_OFFSETS, init=1, total=total)
    call expect('row pointers', all(i64 == 1 + 5*rank + [0, sums]) .and. total == 1 + 5*ranks)
    call distscan_scan(world, logical(terms > 0, c_bool), i16, form=DISTSCAN_EXCLUSIVE)
    call expect('a mask', all(i16 == 2*rank + [0, 1, 1]))
  end subroutine

  subroutine test_operators()
    use, intrinsic :: ieee_arithmetic
    integer, parameter :: ops(7) = [DISTSCAN_SUM, DISTSCAN_MIN, DISTSCAN_MAX, DISTSCAN_AND, &
                                    DISTSCAN_OR, DISTSCAN_XOR, DISTSCAN_PROD]
    integer :: i, out(2), ends(7)
    real(real64) :: gappy(3), x(3)
    do i = 1, size(ops)
      call distscan_scan(alone, [12, 10], out, ops(i), total=ends(i))
    end do
    call expect('operators', all(ends == [22, 10, 12, 8, 14, 6, 120]))
    gappy = [1d0, ieee_value(0d0, ieee_quiet_nan), 2d0]
    call distscan_scan(alone, gappy, x, DISTSCAN_FILL)
    call expect('fill', all(x == [1, 1, 2]))
    call distscan_scan(alone, gappy, x, skip_nan=.true., reverse=.true., exact=.false.)
    call expect('skip_nan', all(x == [3, 2, 2]))
    call distscan_scan(alone, [1d30, 1d0, -1d30], x, exact=.true.)
    call expect('exact', x(3) == 1)
    call distscan_scan(alone, [0d0, 0d0, 0d0], x, DISTSCAN_LOGSUMEXP)
    call expect('logsumexp', abs(x(3) - log(3d0)) < 1d-14)
    call distscan_scan(alone, [8d0, 0d0, 1d0], x, DISTSCAN_LINEAR, coeff=0.5)
    call expect('linear', all(x == [8, 4, 3]))
    call distscan_scan(alone, [8, 1], out, DISTSCAN_LINEAR, coeff=3_int64)
    call expect('linear of integers', out(2) == 25)
  end subroutine

  ! Each rank has the same block, so the one before it adds that block's sum.
  subroutine test_dimensions()
    integer :: cube(2, 3, 4), out(2, 3, 4), totals(2, 4), flat(0:24), i
    real :: steps(2, 3)
    cube = reshape([(i, i=1, 24)], shape(cube))
    call distscan_scan(world, cube, out, dim=1)
    call expect('dim 1', all(out(2, :, :) == (rank + 1)*sum(cube, 1)))
    call distscan_scan(world, cube, out, dim=2, total=totals)
    call expect('dim 2', all(out(:, 2, :) == rank*sum(cube, 2) + sum(cube(:, :2, :), 2)))
    call expect('its totals', all(totals == ranks*sum(cube, 2)))
    call distscan_scan(world, cube, out, dim=3)
    call expect('dim 3', all(out(:, :, 3) == rank*sum(cube, 3) + sum(cube(:, :, :3), 3)))
    call distscan_scan(world, cube, out)
    call expect('no dim', all([out] == [(300*rank + i*(i + 1)/2, i=1, 24)]))
    call distscan_scan(world, cube, flat, form=DISTSCAN_OFFSETS)
    call expect('no dim, offsets', all(flat == [(300*rank + i*(i + 1)/2, i=0, 24)]))
    steps = 1
    call distscan_scan(alone, steps, op=DISTSCAN_LINEAR, dim=2, coeff=reshape([2., 3.], [2, 1]))
    call expect('a coefficient for each line', all(steps(:, 3) == [7, 13]))
  end subroutine

  subroutine test_sections()
    type :: particle
      real(real64) :: place(3)
      integer :: charge
    end type
    type(particle) :: particles(3)
    integer :: grid(0:4, 0:3), line(6), total
    integer, allocatable :: none(:)
    grid = 1
    call distscan_scan(world, grid(1:3, 1:2), dim=2)
    call expect('inside a halo', all(grid(1:3, 2) == 2*rank + 2) .and. sum(grid) == 23 + 12*rank)
    line = [1, 2, 3, 4, 5, 6]
    call distscan_scan(alone, line(5:1:-2))
    call expect('backwards', all(line == [9, 2, 8, 4, 5, 6]))
    particles = particle(7, 1)
    call distscan_scan(world, particles%charge)
    call expect('a component', all(particles%charge == 3*rank + [1, 2, 3]) .and. particles(2)%place(1) == 7)
    line = 1
    call distscan_scan(world, line(5:merge(6, 4 - 3*rank, is_last)), total=total)
    call expect('empty sections', total == 2)
    allocate (none(0))
    call distscan_scan(world, none, total=total, init=4)
    call expect('an empty array', total == 4)
  end subroutine

  subroutine test_segments()
    integer :: out(4)
    call distscan_scan(world, [1, 1, 1, 1], out, keys=[rank, rank, rank + 1, rank + 1]*2_int64**40)
    call expect('keys', all(out == [merge(1, 3, rank == 0), merge(2, 4, rank == 0), 1, 2]))
    call distscan_scan(world, [1, 1, 1, 1], out, flags=[.true., .false., .false., .true.])
    call expect('flags', all(out == [1, 2, 3, 1]))
    call distscan_scan(world, [1, 1, 1, 1], out, segment_length=3)
    call expect('a length', all(out == mod(4*rank + [0, 1, 2, 3], 3) + 1))
  end subroutine

  subroutine test_compaction()
    type :: cell
      integer :: number
      character(5) :: name
    end type
    type(cell) :: cells(3)
    real :: places(3, 4), inside(3, 4)
    integer :: line(6), kept, total, i
    integer(int64) :: offset
    cells = [cell(1, 'one'), cell(2, 'two'), cell(3, 'three')]
    call distscan_compact(world, cells, cells%number /= 2, kept, offset=offset, total=total)
    call expect('cells', kept == 2 .and. offset == 2*rank .and. total == 2*ranks .and. cells(2)%name == 'three')
    places = reshape([(i, i=1, 12)], shape(places))
    call distscan_compact(world, places, places(1, :) > 5, kept, inside)
    call expect('columns', kept == 2 .and. all(inside(:, :2) == places(:, 3:)))
    line = [1, 2, 3, 4, 5, 6]
    call distscan_compact(world, line(::2), [.false., .true., .true.], kept)
    call expect('a section', all(line(:4) == [3, 2, 5, 4]))
    call distscan_compact(world, line(:merge(5, 6, is_last)), line > 0, kept, stat=stat, errmsg=errmsg)
    call expect_error('keep must have the size')
  end subroutine

  subroutine test_partitions()
    integer :: bounds(0:2), i
    integer(int64) :: wide(0:ranks)
    real :: costs(2, 6)
    costs(1, :) = [3, 0, 1, 1, 1, 0]
    costs(2, :) = -1
    call distscan_partition(alone, costs(1, :), bounds)
    call expect('weights', all(bounds == [0, 1, 6]))
    call distscan_partition(world, [2, 2, 2], wide)
    call expect('equal weights', all(wide == [(3*i, i=0, ranks)]))
    call distscan_partition(world, costs, bounds, stat, errmsg)
    call expect_error('negative')
    call distscan_partition(world, [1], bounds(:0), stat, errmsg)
    call expect_error('two or more')
  end subroutine

  subroutine scan_of_unknown_size(values)
    integer :: values(*)
    call distscan_scan(world, values, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine test_errors()
    type(distscan_context) :: refused
    integer :: line(4), grid(3, 3)
    real :: x(1)
    line = 1; grid = 1; x = 1; errmsg = 'untouched'
    call distscan_scan(world, line, stat=stat, errmsg=errmsg)
    call expect('success', stat == DISTSCAN_SUCCESS .and. errmsg == 'untouched')
    call distscan_scan(world, [1, 2], line(:merge(3, 2, is_last)), stat=stat, errmsg=errmsg)
    call expect_error('out must have the shape')
    call distscan_scan(world, line, form=DISTSCAN_OFFSETS, stat=stat, errmsg=errmsg)
    call expect_error('one more along dim')
    call distscan_scan(world, grid, dim=0, stat=stat, errmsg=errmsg)
    call expect_error('dim must be')
    call distscan_scan(world, grid(:2, :), stat=stat, errmsg=errmsg)
    call expect_error('needs dim')
    call distscan_scan(world, [.true., .false.], stat=stat, errmsg=errmsg)
    call expect_error('a scan takes')
    call distscan_scan(world, line, init=0.5, stat=stat, errmsg=errmsg)
    call expect_error('holds exactly')
    call distscan_scan(world, x, init=0.1d0, stat=stat, errmsg=errmsg)
    call expect_error('holds exactly')
    call distscan_scan(world, line, total=x, stat=stat, errmsg=errmsg)
    call expect_error('total must be')
    call distscan_scan(world, line, keys=[1., 1., 2., 2.], stat=stat, errmsg=errmsg)
    call expect_error('integer or logical')
    call scan_of_unknown_size(line)
    call expect_error('assumed-size')
    line = huge(0)
    call distscan_scan(world, line, check_overflow=.true., stat=stat, errmsg=errmsg)
    call expect_error('int32', DISTSCAN_ERROR_OVERFLOW)
    call distscan_context_create(refused, MPI_COMM_WORLD, threads=-3, stat=stat, errmsg=errmsg)
    call expect_error('threads cannot be -3')
  end subroutine

end program
