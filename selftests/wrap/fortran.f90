! SPDX-License-Identifier: GPL-2.0
module solver
  implicit none
contains
  subroutine relax(x)
    real, intent(inout) :: x
    x = x / 2
  end subroutine
end module

subroutine store(x)
  real, intent(in) :: x
  open (10, file='fortran.out')
  write (10, '(f9.3)') x
end subroutine

program demo
  use ktau
  use solver
  implicit none
  type(ktau_region_t) :: step, unset
  character(20) :: padded = 'whole'
  real :: x = 8
  logical :: was_on
  integer :: i

  call ktau_set_rank(4)
  step = ktau_region('step')
  call ktau_enter(padded)
  do i = 1, 3
    call ktau_enter(step)
    call relax(x)
    call ktau_value('residual', x)
    call ktau_leave(step)
  end do
  call ktau_leave('whole')
  call ktau_enter(unset)
  call ktau_value('steps', 3)
  call ktau_mark('done')

  call ktau_control(.false.)
  call ktau_enter('off')
  call ktau_leave('off')
  call ktau_control(.true., was_on)
  call ktau_flush(i)
  if (was_on .or. i /= 0) error stop
  call store(x)
end program
