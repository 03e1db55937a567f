! The functions of smoothing.h, for Fortran.
module smoothing
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: smoothing_open, smoothing_apply, smoothing_close, matrix_of, text_of

  type, bind(c), public :: matrix
    type(c_ptr) :: start
    integer(c_size_t) :: shape(2)
    integer(c_ptrdiff_t) :: strides(2)
  end type

  interface
    integer(c_int) function smoothing_open(queue, device, stream, message, capacity) bind(c)
      import
      type(c_ptr), intent(out) :: queue
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), value :: stream
      character(kind=c_char), intent(out) :: message(*)
      integer(c_size_t), value :: capacity
    end function

    integer(c_int) function smoothing_apply(queue, to, from, message, capacity) bind(c)
      import
      type(c_ptr), value :: queue
      type(matrix), intent(in) :: to, from
      character(kind=c_char), intent(out) :: message(*)
      integer(c_size_t), value :: capacity
    end function

    subroutine smoothing_close(queue) bind(c)
      import
      type(c_ptr), value :: queue
    end subroutine
  end interface

contains

  ! Describes a whole array or a section of one, which must have the attribute `target`. Its u(1, 1) is u[[0, 0]] in Rust.
  type(matrix) function matrix_of(u)
    real(c_double), pointer, intent(in) :: u(:, :)
    integer :: first(2)

    first = lbound(u)
    matrix_of = matrix(c_null_ptr, shape(u, c_size_t), [0, 0])
    if (size(u) == 0) return
    matrix_of%start = c_loc(u(first(1), first(2)))
    if (size(u, 1) > 1) matrix_of%strides(1) = distance_to(c_loc(u(first(1) + 1, first(2))))
    if (size(u, 2) > 1) matrix_of%strides(2) = distance_to(c_loc(u(first(1), first(2) + 1)))

  contains

    integer(c_ptrdiff_t) function distance_to(element)
      type(c_ptr), intent(in) :: element
      distance_to = (transfer(element, 0_c_intptr_t) - transfer(matrix_of%start, 0_c_intptr_t))/c_sizeof(0.0_c_double)
    end function
  end function

  ! A message, up to its zero.
  function text_of(message)
    character(*, c_char), intent(in) :: message
    character(:, c_char), allocatable :: text_of
    text_of = message(:index(message, c_null_char) - 1)
  end function
end module
