! SPDX-License-Identifier: GPL-2.0
module solver
contains
  subroutine relax(seconds)
    integer :: seconds
    call sleep(seconds)   ! label: sleep
    print *, seconds
  end subroutine
end module

subroutine step(seconds)
  use solver
  integer :: seconds
  call relax(seconds)     ! label: step
  print *, seconds
end subroutine

program heat
  print *, 'ready'
  flush(6)
  call step(1000)         ! label: program
  print *, 'done'
end program
