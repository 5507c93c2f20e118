// SPDX-License-Identifier: GPL-2.0
/* Preloaded, this makes the module seem to have the ABI $MOCK_ABI. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include <linux/ktau.h>

long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	const char *abi = getenv("MOCK_ABI");
	long a[6], result;
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(args, long);
	va_end(args);

	result = real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	if (abi && !result && number == SYS_ioctl && (unsigned int)a[1] == KTAU_IOC_INFO)
		((struct ktau_info *)a[2])->abi = strtoul(abi, NULL, 10);
	return result;
}
