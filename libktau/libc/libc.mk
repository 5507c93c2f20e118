# SPDX-License-Identifier: MIT
#
# What differs between versions of glibc, from 2.28 on. Only this directory asks for a difference.

# Each of these that the headers declare gets a HAVE_NAME.
libc_functions := _dl_find_object close_range closefrom execveat strerrordesc_np
libc_declared := $(shell $(CC) -D_GNU_SOURCE= $(CPPFLAGS) $(CFLAGS) -E -x c /dev/null \
			 $(addprefix -include ,dlfcn.h string.h unistd.h) | \
			 grep -ow $(addprefix -e ,$(libc_functions)))
libc_cppflags := $(addprefix -DHAVE_,$(sort $(libc_declared)))
cppflags += $(libc_cppflags)

# Before 2.34 dlsym() is in libdl. Since then that is an empty archive.
LDLIBS += -ldl

# Before 2.34 openpty() is in libutil.
libc_pty_libs := -lutil

# Before 2.34 POSIX AIO is in librt, which must be there when the I/O wrapper looks for its calls.
libc_io_ldflags := -Wl,--push-state,--no-as-needed -lrt -Wl,--pop-state
libc_io_versions := libktau/libc/io.map
