// SPDX-License-Identifier: MIT
/* ktau doctor: why KTAU does not work here, and what to do about it. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "commands.h"
#include "events/resolve_catalog.h"
#include "kernel/device.h"
#include "live/live.h"
#include "util/text.h"
#include "util/util.h"

#define CLOCKSOURCE	"/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define CYCLES		"/sys/module/ktau/parameters/cycles"
#define WHY_KRETPROBE	"/sys/module/ktau/parameters/why_kretprobe"
#define TRIAL_US	50000

static void explain_no_permission(void)
{
	const struct passwd *user = getpwuid(getuid());
	const struct group *group = getgrnam("ktau");
	struct stat device = {};

	stat(KTAU_DEVICE, &device);
	if (!group)
		doctor_print(DOCTOR_FAIL, "permission",
			     "sudo groupadd --system ktau; sudo usermod -aG ktau $USER; install 60-ktau.rules and reload the module",
			     "no permission to open " KTAU_DEVICE ", and there is no group ktau");
	else if (device.st_gid != group->gr_gid || (device.st_mode & 0060) != 0060)
		doctor_print(DOCTOR_FAIL, "permission",
			     "put 60-ktau.rules in /etc/udev/rules.d, then: sudo udevadm control --reload && sudo udevadm trigger " KTAU_DEVICE,
			     "no permission: " KTAU_DEVICE " is not open to the group ktau (gid %u, mode %03o)",
			     device.st_gid, device.st_mode & 0777);
	else if (user && g_strv_contains((const char *const *)group->gr_mem, user->pw_name))
		doctor_print(DOCTOR_FAIL, "permission", "log in again, or: newgrp ktau",
			     "no permission: you joined the group ktau after this login");
	else
		doctor_print(DOCTOR_FAIL, "permission",
			     "sudo usermod -aG ktau $USER, and log in again",
			     "no permission: you are not in the group ktau");
}

static void explain_device(int err)
{
	if (err == -EACCES)
		explain_no_permission();
	else
		doctor_print(DOCTOR_FAIL, err == -EPROTO ? "ABI" : "device", NULL, "%s",
			     ktau_last_error());
}

static unsigned int count_usable(int fd)
{
	struct ktau_catalog functions = {};
	unsigned int usable = 0;

	ktau_catalog_query(&functions, fd, KTAU_QUERY_PREFIX, (uintptr_t)"");
	ktau_catalog_for_each(event, &functions)
		usable += ktau_event_is_entry(event) &&
			  !(event->flags & (KTAU_EVENT_UNSAFE | KTAU_EVENT_FORBIDDEN));
	ktau_catalog_free(&functions);
	return usable;
}

static void check_engine(const struct ktau_info *info)
{
	g_autofree char *why = doctor_read(WHY_KRETPROBE);

	if (info->engine == KTAU_ENGINE_FTRACE && !*why)
		doctor_print(DOCTOR_OK, "engine", NULL, "ftrace, the faster one");
	else if (info->engine == KTAU_ENGINE_FTRACE)
		doctor_print(DOCTOR_WARN, "engine", "load the module without engine=ftrace",
			     "ftrace was asked for, although %s", why);
	else if (*why)
		doctor_print(DOCTOR_OK, "engine", NULL, "kretprobe, the slower one, because %s",
			     why);
	else
		doctor_print(DOCTOR_WARN, "engine", "load the module without engine=kretprobe",
			     "kretprobe was asked for, although the faster ftrace engine works here");
}

static void check_functions(int fd, const struct ktau_info *info)
{
	g_autofree char *ftrace = doctor_read("/proc/sys/kernel/ftrace_enabled");
	unsigned int usable = count_usable(fd);

	if (info->flags & KTAU_INFO_LOCKDOWN)
		doctor_print(DOCTOR_WARN, "functions", "boot with lockdown=integrity",
			     "lockdown at confidentiality refuses them; built-in events work");
	else if (!strcmp(ftrace, "0"))
		doctor_print(DOCTOR_WARN, "functions", "sudo sysctl kernel.ftrace_enabled=1",
			     "ftrace is switched off; built-in events work");
	else if (!usable)
		doctor_print(DOCTOR_WARN, "functions", "sudo ktau allow add PATTERN",
			     "none is allowed to you; built-in events work");
	else
		doctor_print(DOCTOR_OK, "functions", NULL,
			     "you may choose among %u, and %u at once",
			     usable, MIN(usable, info->max_functions));
}

static void check_clock(const struct ktau_info *info)
{
	g_autofree char *source = doctor_read(CLOCKSOURCE);
	g_autofree char *cycles = doctor_read(CYCLES);
	const char *fix = "the kernel's log says why it gave up the cycle counter: sudo dmesg | grep -i clocksource";

	if (!strcmp(cycles, "N"))
		fix = "the cycle counter is switched off in " CYCLES;
	if (info->clock_kind == KTAU_CLOCK_CYCLES)
		doctor_print(DOCTOR_OK, "clock", NULL, "the CPU's cycle counter");
	else if (strstr(source, "jiffies"))
		doctor_print(DOCTOR_FAIL, "clock", fix,
			     "unusable: the clock source %s moves only once a tick", source);
	else
		doctor_print(DOCTOR_WARN, "clock", fix,
			     "the cycle counter is unusable, so stamps come from the clock source %s: they cost more, and reading user may take a system call",
			     source);
}

/* Sleep once. The time counted must lie between what passed inside the reads and outside them. */
static void try_counters(const struct ktau_counters *counters)
{
	struct ktau_reading first[4] = {}, last[4] = {};
	uint64_t outer = ktau_gettime_ns(CLOCK_MONOTONIC), inner, counted = 0;

	ktau_counters_read(counters, first, 4);
	inner = ktau_gettime_ns(CLOCK_MONOTONIC);
	g_usleep(TRIAL_US);
	inner = ktau_gettime_ns(CLOCK_MONOTONIC) - inner;
	ktau_counters_read(counters, last, 4);
	outer = ktau_gettime_ns(CLOCK_MONOTONIC) - outer;
	for (int i = 0; i < 3; i++)
		counted += last[i].excl_ns - first[i].excl_ns;

	if (counted < inner - inner / 50 || counted > outer + outer / 50)
		doctor_print(DOCTOR_FAIL, "clock",
			     "echo 0 | sudo tee " CYCLES ", which holds from when nothing is measured",
			     "unusable: KTAU counted %s while %s passed", text_duration(counted).s,
			     text_duration(inner).s);
	else if (last[3].calls == first[3].calls)
		doctor_print(DOCTOR_FAIL, "trial", "report this as a fault of KTAU",
			     "a system call was not counted");
	else
		doctor_print(DOCTOR_OK, "trial", NULL, "a sleep of %s was measured as %s",
			     text_duration(inner).s, text_duration(counted).s);
}

static void check_device(void)
{
	struct ktau_counters *counters;
	struct ktau_info info;
	int fd = ktau_device_open(&info);

	if (fd < 0) {
		explain_device(fd);
		return;
	}
	doctor_print(DOCTOR_OK, "permission", NULL, "you may measure %s",
		     info.flags & KTAU_INFO_PRIVILEGED ? "every process" : "your own processes");
	doctor_print(DOCTOR_OK, "ABI", NULL, "version %u in the module and in ktau " KTAU_RELEASE,
		     info.abi);
	check_engine(&info);
	check_functions(fd, &info);
	check_clock(&info);
	ktau_device_close(fd);

	if (ktau_counters_open("user kernel schedule syscall", &counters))
		doctor_print(DOCTOR_FAIL, "trial", NULL, "%s", ktau_last_error());
	else
		try_counters(counters);
	ktau_counters_close(counters);
}

int cmd_doctor(int argc, char **argv)
{
	static const struct tool_syntax syntax = {
		.summary = "Checks that KTAU works here for you, and says how to fix what does not. It\n"
			   "changes nothing, and exits with 1 if a check fails.",
		.example = "  ktau doctor",
	};

	tool_parse(&syntax, argc, argv);
	doctor_check_options();
	if (doctor_check_module())
		check_device();
	doctor_check_allow();
	return doctor_failed() ? EXIT_FAILURE : 0;
}
