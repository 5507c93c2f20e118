// SPDX-License-Identifier: MIT
/* Deciding, before main(), whether and how the program records. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/seccomp.h"
#include "base/sys.h"
#include "settings/settings_tau.h"
#include "tracer/lifecycle/child.h"
#include "tracer/lifecycle/ending.h"
#include "tracer/lifecycle/internal.h"
#include "tracer/lifecycle/sandbox.h"
#include "tracer/memory.h"
#include "tracer/output.h"
#include "tracer/recorder.h"
#include "tracer/watch_open.h"
#include "tracer/work.h"

/* Each of the environment's strings must stay below 128 KiB, or no exec works. */
#define MAX_EXPORTED_LIST	(64 << 10)

static void set_throttle(const char *text)
{
	uint64_t calls, ns;

	if (ktau_parse_throttle("KTAU_THROTTLE", text, &calls, &ns))
		ktau_warn(ktau_last_error());
	else if (ns)
		ktau_throttle(calls, ns);
}

/* Only the first process warns about the variables, because its descendants have the same ones. */
static bool is_first(void)
{
	return !ktau_getenv("KTAU_WATCH") && !ktau_config.settings.collector;
}

static void read_settings(void)
{
	const char *throttle = ktau_getenv("KTAU_THROTTLE");

	if (ktau_settings_read(&ktau_config.settings) && is_first())
		ktau_warn(ktau_last_error());
	if (ktau_config.settings.record)
		ktau_tau_apply(&ktau_config.settings, is_first());
	if (ktau_config.settings.record && throttle)
		set_throttle(throttle);
	if (ktau_config.settings.record && ktau_config.settings.collector)
		ktau_config.settings.collector = strdup(ktau_config.settings.collector);
}

static void name_program(char **argv)
{
	const char *path = (const char *)getauxval(AT_EXECFN);

	snprintf(ktau_config.program, sizeof(ktau_config.program), "%s", path ? basename(path) : "");
	ktau_config.command = argv;
}

static void export_to_descendants(void)
{
	const char *list = ktau_config.list.text;

	ktau_run_export(&ktau_config.run, ktau_config.watch.id);
	if (ktau_config.made_watch && list && *list && strlen(list) < MAX_EXPORTED_LIST)
		setenv("KTAU_EVENT", list, 1);
}

static void print_run_directory(void)
{
	static char text[PATH_MAX + KTAU_ERROR_MAX + 64];

	snprintf(text, sizeof(text), "recording in %s%s%s", ktau_config.run.dir,
		 ktau_config.watch.id ? "" : ", without kernel time: ", ktau_config.no_kernel);
	ktau_warn(text);
}

/*
 * The recording should end after all destructors, because libraries write their files there. In a
 * shared library, an exit handler that is registered this early runs after them. In a static
 * program it would run before them, so a last destructor is used.
 */
#ifdef KTAU_STATIC
static __attribute__((destructor(101))) void finish(void)
{
	ktau_exiting_last();
}

static bool stands_in_for_libc(void)
{
	return false;
}

static void register_exit_handler(void)
{
}
#else
/* It does not if it was loaded after libc, by dlopen() or only for another library. */
static bool stands_in_for_libc(void)
{
	Dl_info first = {}, ours = {};

	return dladdr(dlsym(RTLD_DEFAULT, "chroot"), &first) && dladdr(&ktau_config, &ours) &&
	       first.dli_fbase == ours.dli_fbase;
}

static void finish(int status, void *is_last)
{
	if (is_last)
		ktau_exiting_last();
	else
		ktau_exiting(true);
}

static void register_exit_handler(void)
{
	on_exit(finish, stands_in_for_libc() ? &ktau_config : NULL);
}
#endif

static void finish_at_quick_exit(void)
{
	ktau_exiting(false);
}

static void flush_at_signal(int number)
{
	ktau_flush();
}

static int install_hooks(void)
{
	int err = pthread_key_create(&ktau_config.thread_key, ktau_recorder_destroy) ?:
		  pthread_atfork(ktau_fork_prepare, ktau_fork_done, ktau_fork_child);

	if (err)
		return ktau_fail(-err, "cannot record: %s", ktau_strerror(err));
	register_exit_handler();
	at_quick_exit(finish_at_quick_exit);
	if (ktau_config.settings.flush_signal)
		signal(ktau_config.settings.flush_signal, flush_at_signal);
	return 0;
}

static int start_standalone(void)
{
	bool first = is_first();
	/* TAU's files must be there when the program has ended, and ktaud may write later. */
	bool registered = !ktau_tau_start(first) && first && ktau_daemon_register();
	int err;

	if (!ktau_recorder_start())
		return ktau_fail(-ENOMEM, "cannot record: out of memory; lower KTAU_BUFFER");
	err = registered ? 0 : ktau_output_start();
	if (err)
		return err;
	export_to_descendants();
	if (first)
		print_run_directory();
	return 0;
}

static int start_recording(void)
{
	uint64_t began_ns = ktau_gettime_ns(CLOCK_MONOTONIC);
	int err;

	ktau_config.clock = KTAU_CLOCK_OWN;
	ktau_process_init();
	err = ktau_run_open(&ktau_config.run, &ktau_config.settings);
	if (err && ktau_process->standalone)
		return err;
	ktau_watch_start();
	ktau_config.clock = ktau_config.watch.id ? ktau_config.watch.clock : ktau_own_clock();
	ktau_process->start_ns = ktau_clock_now(&ktau_config.clock);
	/*
	 * If the program makes its own watch or clock, measuring starts only now, so earlier work
	 * is not counted.
	 */
	if (ktau_config.watch.id && !ktau_config.made_watch)
		ktau_self.own_ns = ktau_gettime_ns(CLOCK_MONOTONIC) - began_ns;
	ktau_self.own_since_ns = ktau_process->start_ns;

	err = install_hooks();
	if (err)
		return err;
	ktau_config.status = KTAU_STATUS_RECORDS |
			     (ktau_config.settings.trace ? KTAU_STATUS_TRACES : 0) |
			     (ktau_config.watch.id ? KTAU_STATUS_KERNEL : 0);
	ktau_config.records = true;
	return ktau_process->standalone ? start_standalone() : 0;
}

/*
 * An unknown filter might kill the program at any call that the dynamic loader has not made. So the
 * warning is written by the one call that nearly every filter allows.
 */
static bool knows_filters(void)
{
	static const char warning[] =
		"ktau: a program's regions are not recorded, because it inherits a seccomp filter that KTAU did not see; if that kills at no call, unset " KTAU_FILTERS_VARIABLE " for it\n";
	const char *known = ktau_getenv(KTAU_FILTERS_VARIABLE);

	if (!known || ktau_filters_inherit(known))
		return true;
	ktau_sys(write, STDERR_FILENO, warning, sizeof(warning) - 1);
	ktau_filters_tally();
	ktau_filters_refuse_all();
	return false;
}

/* A program that does not record makes no system call here, unless a variable is bad. */
static bool is_asked_to_record(void)
{
	struct ktau_settings settings;

	return (ktau_settings_read(&settings) || settings.record) && knows_filters();
}

/* glibc gives constructors the arguments of main(). */
__attribute__((constructor(101))) void ktau_start(int argc, char **argv)
{
	int saved_errno = errno;
	struct process *process;
	struct work work;
	bool is_exposed;

	process = is_asked_to_record() ? ktau_alloc_pages(sizeof(*process), MADV_WIPEONFORK) : NULL;
	errno = saved_errno;
	if (!process)
		return;
	ktau_process = process;
	ktau_work_begin(&work);
	read_settings();
	ktau_child_init();
	if (ktau_config.settings.record) {
		name_program(argv);
		if (start_recording()) {
			ktau_config.records = false;
			ktau_recorder_stop();
			ktau_warn(ktau_last_error());
		}
	}
	is_exposed = ktau_config.records && process->standalone && !stands_in_for_libc() &&
		     !ktau_sys(geteuid);
	ktau_work_end(&work);
	/* Root may change its user at any time, and no hook would tell. */
	if (is_exposed)
		ktau_confining_later();
}
