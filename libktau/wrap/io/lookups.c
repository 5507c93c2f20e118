// SPDX-License-Identifier: MIT
/*
 * Functions of libc that ask a file, a daemon or the network for their answer, with system calls
 * that no wrapper sees. Each is a region, which holds that I/O. The bytes are not the program's.
 */
#include <unistd.h>

#include "wrap/io/call.h"

/* All arguments and results are integers or pointers, and so are passed alike. */
#define PARAMETERS_4	(long a, long b, long c, long d)
#define ARGUMENTS_4	(a, b, c, d)
#define PARAMETERS_6	(long a, long b, long c, long d, long e, long f)
#define ARGUMENTS_6	(a, b, c, d, e, f)
#define PARAMETERS_7	(long a, long b, long c, long d, long e, long f, long g)
#define ARGUMENTS_7	(a, b, c, d, e, f, g)
#define PARAMETERS_8	(long a, long b, long c, long d, long e, long f, long g, long h)
#define ARGUMENTS_8	(a, b, c, d, e, f, g, h)

/* @count is at least that of its arguments. Those that are in registers may be left over. */
#define LOOKUP_AS(function, region_name, count)					\
	IO_WRAP(long, function, region_name, PARAMETERS_##count, ARGUMENTS_##count, IO_NO_FD, \
		IO_NOTHING)

#define LOOKUP(function, count)	LOOKUP_AS(function, #function, count)

/* Likewise, with its reentrant form, which has @count arguments. */
#define LOOKUPS(function, count)	\
	LOOKUP(function, 4)		\
	LOOKUP_AS(function##_r, #function, count)

LOOKUPS(getpwnam, 6)
LOOKUPS(getpwuid, 6)
LOOKUPS(getgrnam, 6)
LOOKUPS(getgrgid, 6)
LOOKUP(getgrouplist, 4)
LOOKUP(initgroups, 4)
LOOKUPS(getlogin, 4)

LOOKUP(getaddrinfo, 4)
LOOKUP(getnameinfo, 7)
LOOKUPS(gethostbyname, 6)
LOOKUPS(gethostbyname2, 7)
LOOKUPS(gethostbyaddr, 8)
LOOKUPS(getservbyname, 6)
LOOKUPS(getservbyport, 6)
LOOKUP(getifaddrs, 4)
LOOKUP(if_nameindex, 4)

LOOKUPS(getutent, 4)
LOOKUP(getutxent, 4)
LOOKUP(gethostid, 4)
LOOKUP(getloadavg, 4)
LOOKUP(get_nprocs, 4)
LOOKUP_AS(get_nprocs_conf, "get_nprocs", 4)
LOOKUP(pthread_getname_np, 4)
LOOKUP(pthread_setname_np, 4)

/* An allocator may call this at its start, and most answers need no I/O. */
IO_DEFINE(long, sysconf, "sysconf", (int name))
{
	if (name != _SC_NPROCESSORS_ONLN && name != _SC_NPROCESSORS_CONF && name != _SC_NGROUPS_MAX)
		return IO_NEXT(sysconf)(name);
	IO_BODY(long, sysconf, (name), IO_NO_FD, IO_NOTHING)
}
