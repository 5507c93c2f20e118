! SPDX-License-Identifier: GPL-2.0
!
! The constructs from Fortran. constructs.c says what the comments mean.
module sums
    implicit none
    integer :: total = 0
contains
    subroutine add(n)
        integer, intent(in) :: n

        !$omp atomic
        total = total + n
    end subroutine
end module

subroutine loops(n)
    use sums
    implicit none
    integer, intent(in) :: n
    integer :: i

    !$omp parallel num_threads(3)       ! parallel: 15, fork: 5, parallel barrier: 15
    !$omp do schedule(dynamic)          ! for: 15, for barrier: 15
    do i = 1, n
        call add(i)
    end do
    !$omp do schedule(static)           ! barrier: 15
    do i = 1, n
        call add(i)
    end do
    !$omp do schedule(guided) ordered   ! for: 15, for barrier: 15
    do i = 1, n
        !$omp ordered                   ! ordered wait: 60, ordered: 60
        call add(i)
        !$omp end ordered
    end do
    !$omp sections                      ! sections: 15, sections barrier: 15
    call add(3)
    !$omp section
    call add(4)
    !$omp end sections
    !$omp barrier                       ! barrier: 15
    call add(1)
    !$omp end parallel
end subroutine

subroutine others(n)
    use omp_lib
    use sums
    implicit none
    integer, intent(in) :: n
    integer(omp_lock_kind) :: lock
    integer(omp_nest_lock_kind) :: nest

    call omp_init_lock(lock)
    call omp_init_nest_lock(nest)
    !$omp parallel num_threads(3)       ! parallel: 15, fork: 5, parallel barrier: 15
    !$omp critical                      ! critical wait: 15, critical: 15
    call add(n)
    !$omp end critical
    call omp_set_lock(lock)             ! lock wait: 15
    call omp_unset_lock(lock)
    call omp_set_nest_lock(nest)        ! lock wait: 15
    call add(omp_test_nest_lock(nest))
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    !$omp task                          ! task: 15
    call add(2)
    !$omp end task
    !$omp taskwait                      ! taskwait: 15
    call add(1)
    !$omp end parallel
end subroutine

program constructs
    use sums
    implicit none
    integer :: round

    do round = 1, 5
        call loops(12)
        call others(12)
    end do
    print '(i0)', total
end program
