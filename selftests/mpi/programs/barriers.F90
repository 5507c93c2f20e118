! SPDX-License-Identifier: GPL-2.0
!
! barriers.c in Fortran, through the binding that BINDING_mpif, BINDING_mpi or BINDING_f08 names.
program barriers
#if defined(BINDING_f08)
  use mpi_f08
#elif defined(BINDING_mpi)
  use mpi
#endif
  implicit none
#if defined(BINDING_mpif)
  include 'mpif.h'
#endif
  integer :: rank, level, word, i, error

  if (command_argument_count() > 0) then
    call MPI_Init_thread(MPI_THREAD_FUNNELED, level, error)
  else
    call MPI_Init(error)
  end if
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  word = 42
  if (rank == 0) then
    word = 0
    call MPI_Recv(word, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &
                  MPI_STATUS_IGNORE, error)
  else if (rank == 1) then
    call MPI_Send(word, 1, MPI_INTEGER, 0, 7, MPI_COMM_WORLD, error)
  end if
  if (word /= 42) error stop 'a stray message arrived'
  do i = 1, 3
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program
