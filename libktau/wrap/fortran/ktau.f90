! SPDX-License-Identifier: MIT
!
! Regions, values and marks for Fortran 2003. The procedures are those of ktau.h.
! Trailing blanks are not part of a name.
module ktau
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int, c_int32_t, c_null_char, &
                                         c_null_ptr, c_ptr
  implicit none
  private
  public :: ktau_region_t, ktau_region, ktau_enter, ktau_leave, ktau_value, ktau_mark
  public :: ktau_set_rank, ktau_control, ktau_flush

  ! A region that was never assigned does nothing.
  type :: ktau_region_t
    private
    integer(c_int32_t) :: id = 0
  end type

  ! Each takes a region, or its name at the cost of looking it up.
  interface ktau_enter
    module procedure enter_region, enter_name
  end interface

  interface ktau_leave
    module procedure leave_region, leave_name
  end interface

  interface ktau_value
    module procedure value_double, value_real, value_integer
  end interface

  interface
    integer(c_int32_t) function c_region(name) bind(c, name='ktau_region')
      import
      character(kind=c_char), intent(in) :: name(*)
    end function

    subroutine c_enter(region) bind(c, name='ktau_enter')
      import
      integer(c_int32_t), value :: region
    end subroutine

    subroutine c_leave(region) bind(c, name='ktau_leave')
      import
      integer(c_int32_t), value :: region
    end subroutine

    subroutine c_value(name, value) bind(c, name='ktau_value')
      import
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end subroutine

    subroutine c_mark(text, file, line) bind(c, name='ktau_mark')
      import
      character(kind=c_char), intent(in) :: text(*)
      type(c_ptr), value :: file
      integer(c_int), value :: line
    end subroutine

    subroutine ktau_set_rank(rank) bind(c, name='ktau_set_rank')
      import
      integer(c_int), value :: rank
    end subroutine

    integer(c_int) function c_control(on) bind(c, name='ktau_control')
      import
      integer(c_int), value :: on
    end function

    integer(c_int) function c_flush() bind(c, name='ktau_flush')
      import
    end function
  end interface

contains

  type(ktau_region_t) function ktau_region(name)
    character(*), intent(in) :: name

    ktau_region%id = c_region(name(:len_trim(name)) // c_null_char)
  end function

  subroutine enter_region(region)
    type(ktau_region_t), intent(in) :: region

    call c_enter(region%id)
  end subroutine

  subroutine enter_name(name)
    character(*), intent(in) :: name

    call enter_region(ktau_region(name))
  end subroutine

  subroutine leave_region(region)
    type(ktau_region_t), intent(in) :: region

    call c_leave(region%id)
  end subroutine

  subroutine leave_name(name)
    character(*), intent(in) :: name

    call leave_region(ktau_region(name))
  end subroutine

  subroutine value_double(name, value)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value

    call c_value(name(:len_trim(name)) // c_null_char, value)
  end subroutine

  subroutine value_real(name, value)
    character(*), intent(in) :: name
    real(kind=selected_real_kind(6)), intent(in) :: value

    call value_double(name, real(value, c_double))
  end subroutine

  subroutine value_integer(name, value)
    character(*), intent(in) :: name
    integer, intent(in) :: value

    call value_double(name, real(value, c_double))
  end subroutine

  subroutine ktau_mark(text)
    character(*), intent(in) :: text

    call c_mark(text(:len_trim(text)) // c_null_char, c_null_ptr, 0_c_int)
  end subroutine

  subroutine ktau_control(on, was_on)
    logical, intent(in) :: on
    logical, intent(out), optional :: was_on
    integer(c_int) :: previous

    previous = c_control(merge(1_c_int, 0_c_int, on))
    if (present(was_on)) was_on = previous /= 0
  end subroutine

  ! error is 0, or a negative errno value.
  subroutine ktau_flush(error)
    integer, intent(out), optional :: error
    integer(c_int) :: result

    result = c_flush()
    if (present(error)) error = result
  end subroutine
end module
