// SPDX-License-Identifier: GPL-2.0
/* Preloaded, this makes the module seem to have the ABI $MOCK_ABI, or the clock $MOCK_CLOCK_KIND. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include <linux/ktau.h>

static void override(__u32 *field, const char *variable)
{
	const char *value = getenv(variable);

	if (value)
		*field = strtoul(value, NULL, 10);
}

long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	long a[6], result;
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(args, long);
	va_end(args);

	result = real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	if (!result && number == SYS_ioctl && (unsigned int)a[1] == KTAU_IOC_INFO) {
		override(&((struct ktau_info *)a[2])->abi, "MOCK_ABI");
		override(&((struct ktau_info *)a[2])->clock_kind, "MOCK_CLOCK_KIND");
	}
	return result;
}
