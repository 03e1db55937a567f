! Smooths a column-major array into a section of another, on the CPU.
program main
  use, intrinsic :: iso_c_binding
  use smoothing
  implicit none

  integer, parameter :: nx = 40, ny = 25
  integer(c_size_t), parameter :: capacity = 512
  real(c_double), target :: u(nx, ny), padded(0:nx + 1, ny)
  real(c_double) :: expected(0:nx + 1, ny)
  character(capacity, c_char) :: message
  type(c_ptr) :: queue
  integer :: i, j, status

  u = reshape([((real(mod(i*i + 7*j, 101), c_double), i=1, nx), j=1, ny)], [nx, ny])
  padded = -1
  expected = padded
  expected(2:nx - 1, 2:ny - 1) = (u(:nx - 2, 2:ny - 1) + u(3:, 2:ny - 1) + u(2:nx - 1, :ny - 2) + u(2:nx - 1, 3:))/4

  status = smoothing_open(queue, "abacus"//c_null_char, c_null_ptr, message, capacity)
  if (status /= 1) error stop "an unknown device was taken"
  print "(2a)", "on an unknown device: ", text_of(message)

  status = smoothing_open(queue, "cpu"//c_null_char, c_null_ptr, message, capacity)
  if (status /= 0) error stop text_of(message)
  status = smoothing_apply(queue, matrix_of(padded(1:nx, :)), matrix_of(u), message, capacity)
  if (status /= 0) error stop text_of(message)
  call smoothing_close(queue)

  if (maxval(abs(padded - expected)) > 0) error stop "the field is wrong"
  print "(a)", "Fortran: the field is right"
end program
