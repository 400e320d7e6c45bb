! distscan for Fortran; see docs/fortran.md.
!
! Arrays and numbers are of assumed type and rank, so one procedure serves every kind. The C side
! reads their descriptors and checks them. Every procedure is collective. Without `stat`, an error
! stops the program with its message.
module distscan
  use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_int, c_null_char, c_null_ptr, c_ptr
  use mpi_f08, only: MPI_Comm
  implicit none
  private

  public :: distscan_context_create, distscan_context_destroy
  public :: distscan_count_offset, distscan_scan, distscan_compact, distscan_partition

  ! These have the values that they have in C.
  integer, parameter, public :: &
    DISTSCAN_SUCCESS = 0, DISTSCAN_ERROR_ARGUMENT = 1, DISTSCAN_ERROR_MISMATCH = 2, &
    DISTSCAN_ERROR_OVERFLOW = 3, DISTSCAN_ERROR_MEMORY = 4, DISTSCAN_ERROR_UNAVAILABLE = 5, &
    DISTSCAN_ERROR_DEVICE = 6, DISTSCAN_ERROR_COMMUNICATION = 7, DISTSCAN_ERROR_FAILED = 8
  integer, parameter, public :: &
    DISTSCAN_SUM = 0, DISTSCAN_MIN = 1, DISTSCAN_MAX = 2, DISTSCAN_AND = 3, DISTSCAN_OR = 4, &
    DISTSCAN_XOR = 5, DISTSCAN_FILL = 6, DISTSCAN_PROD = 7, DISTSCAN_LOGSUMEXP = 8, &
    DISTSCAN_LINEAR = 9
  integer, parameter, public :: DISTSCAN_INCLUSIVE = 0, DISTSCAN_EXCLUSIVE = 1, DISTSCAN_OFFSETS = 2
  integer, parameter, public :: &
    DISTSCAN_BACKEND_AUTO = 0, DISTSCAN_BACKEND_CPU = 1, DISTSCAN_BACKEND_CUDA = 2

  type, public :: distscan_context
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  interface distscan_context_create
    module procedure create_on_comm, create_on_handle
  end interface

  interface distscan_count_offset
    module procedure count_on_comm, count_on_handle
  end interface

  ! ---- The C side, as calls.h declares it ----

  type, bind(c) :: outcome
    integer(c_int) :: status
    character(kind=c_char) :: message(1024)
  end type

  type, bind(c) :: choices
    integer(c_int) :: op, form, dim, has_dim, reverse, skip_nan, exact, check_overflow
  end type

  interface
    subroutine ds_fortran_create(comm, backend, threads, context, done) bind(c)
      import
      integer(c_int), value :: comm, backend, threads
      type(c_ptr), intent(out) :: context
      type(outcome), intent(out) :: done
    end subroutine

    subroutine destroy_in_c(context) bind(c, name='distscan_context_destroy')
      import
      type(c_ptr), value :: context
    end subroutine

    subroutine ds_fortran_count(comm, count, offset, total, done) bind(c)
      import
      integer(c_int), value :: comm
      type(*), intent(in) :: count(..)
      type(*), optional :: offset(..), total(..)
      type(outcome), intent(out) :: done
    end subroutine

    subroutine ds_fortran_scan(context, chosen, array, out, init, keys, flags, segment_length, &
                               coeff, total, done) bind(c)
      import
      type(c_ptr), value :: context
      type(choices), intent(in) :: chosen
      type(*) :: array(..)
      type(*), optional :: out(..), total(..)
      type(*), optional, intent(in) :: init(..), keys(..), flags(..), segment_length(..), coeff(..)
      type(outcome), intent(out) :: done
    end subroutine

    subroutine ds_fortran_compact(context, array, keep, kept, out, offset, total, done) bind(c)
      import
      type(c_ptr), value :: context
      type(*) :: array(..), kept(..)
      logical(c_bool), intent(in) :: keep(:)
      type(*), optional :: out(..), offset(..), total(..)
      type(outcome), intent(out) :: done
    end subroutine

    subroutine ds_fortran_partition(context, weights, bounds, done) bind(c)
      import
      type(c_ptr), value :: context
      type(*), intent(in) :: weights(..)
      type(*) :: bounds(..)
      type(outcome), intent(out) :: done
    end subroutine
  end interface

contains

  subroutine create_on_handle(context, comm, backend, threads, stat, errmsg)
    type(distscan_context), intent(out) :: context
    integer, intent(in) :: comm
    integer, optional, intent(in) :: backend, threads
    integer, optional, intent(out) :: stat
    character(*), optional, intent(inout) :: errmsg
    type(outcome) :: done
    call ds_fortran_create(int(comm, c_int), or_zero(backend), or_zero(threads), context%handle, done)
    call report(done, stat, errmsg)
  end subroutine

  subroutine create_on_comm(context, comm, backend, threads, stat, errmsg)
    type(distscan_context), intent(out) :: context
    type(MPI_Comm), intent(in) :: comm
    integer, optional, intent(in) :: backend, threads
    integer, optional, intent(out) :: stat
    character(*), optional, intent(inout) :: errmsg
    call create_on_handle(context, comm%MPI_VAL, backend, threads, stat, errmsg)
  end subroutine

  subroutine distscan_context_destroy(context)
    type(distscan_context), intent(inout) :: context
    call destroy_in_c(context%handle)
    context%handle = c_null_ptr
  end subroutine

  ! The sum of `count` over the ranks before this one, and over all. It may be an array.
  subroutine count_on_handle(comm, count, offset, total, stat, errmsg)
    integer, intent(in) :: comm
    type(*), intent(in) :: count(..)
    type(*), optional :: offset(..), total(..)
    integer, optional, intent(out) :: stat
    character(*), optional, intent(inout) :: errmsg
    type(outcome) :: done
    call ds_fortran_count(int(comm, c_int), count, offset, total, done)
    call report(done, stat, errmsg)
  end subroutine

  subroutine count_on_comm(comm, count, offset, total, stat, errmsg)
    type(MPI_Comm), intent(in) :: comm
    type(*), intent(in) :: count(..)
    type(*), optional :: offset(..), total(..)
    integer, optional, intent(out) :: stat
    character(*), optional, intent(inout) :: errmsg
    call count_on_handle(comm%MPI_VAL, count, offset, total, stat, errmsg)
  end subroutine

  ! Without `out`, it scans in place.
  subroutine distscan_scan(context, array, out, op, dim, form, init, total, reverse, skip_nan, &
                           exact, check_overflow, keys, flags, segment_length, coeff, stat, errmsg)
    type(distscan_context), intent(in) :: context
    type(*) :: array(..)
    type(*), optional :: out(..), total(..)
    integer, optional, intent(in) :: op, dim, form
    type(*), optional, intent(in) :: init(..), keys(..), flags(..), segment_length(..), coeff(..)
    logical, optional, intent(in) :: reverse, skip_nan, exact, check_overflow
    integer, optional, intent(out) :: stat
    character(*), optional, intent(inout) :: errmsg
    type(choices) :: chosen
    type(outcome) :: done
    chosen = choices(or_zero(op), or_zero(form), or_zero(dim), is_set(present(dim)), &
                     is_set(reverse), is_set(skip_nan), is_set(exact), is_set(check_overflow))
    call ds_fortran_scan(context%handle, chosen, array, out, init, keys, flags, segment_length, &
                         coeff, total, done)
    call report(done, stat, errmsg)
  end subroutine

  ! Moves to the front the `kept` items that `keep` marks. The last index tells items apart.
  subroutine distscan_compact(context, array, keep, kept, out, offset, total, stat, errmsg)
    type(distscan_context), intent(in) :: context
    type(*), contiguous :: array(..)
    logical, intent(in) :: keep(:)
    type(*) :: kept(..)
    type(*), optional, contiguous :: out(..)
    type(*), optional :: offset(..), total(..)
    integer, optional, intent(out) :: stat
    character(*), optional, intent(inout) :: errmsg
    logical(c_bool), allocatable :: marks(:) ! not on the stack
    type(outcome) :: done
    allocate (marks(size(keep, kind=selected_int_kind(18))))
    marks(:) = logical(keep, c_bool)
    call ds_fortran_compact(context%handle, array, marks, kept, out, offset, total, done)
    call report(done, stat, errmsg)
  end subroutine

  ! With bounds(0:parts), part p has elements bounds(p) + 1 to bounds(p + 1) of the whole array.
  subroutine distscan_partition(context, weights, bounds, stat, errmsg)
    type(distscan_context), intent(in) :: context
    type(*), contiguous, intent(in) :: weights(..)
    type(*) :: bounds(..)
    integer, optional, intent(out) :: stat
    character(*), optional, intent(inout) :: errmsg
    type(outcome) :: done
    call ds_fortran_partition(context%handle, weights, bounds, done)
    call report(done, stat, errmsg)
  end subroutine

  integer(c_int) function or_zero(number)
    integer, optional, intent(in) :: number
    or_zero = 0
    if (present(number)) or_zero = int(number, c_int)
  end function

  integer(c_int) function is_set(switch)
    logical, optional, intent(in) :: switch
    is_set = 0
    if (present(switch)) is_set = merge(1_c_int, 0_c_int, switch)
  end function

  subroutine report(done, stat, errmsg)
    type(outcome), intent(in) :: done
    integer, optional, intent(out) :: stat
    character(*), optional, intent(inout) :: errmsg
    character(size(done%message)) :: message
    if (present(stat)) stat = done%status
    if (done%status == DISTSCAN_SUCCESS) return
    message = transfer(done%message, message)
    message(index(message, c_null_char):) = ''
    if (.not. present(stat)) error stop 'distscan: '//trim(message)
    if (present(errmsg)) errmsg = message
  end subroutine

end module
