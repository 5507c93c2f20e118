// SPDX-License-Identifier: MIT
/* ktau run: start a program, collect its recording, and print the report. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "collect/channel.h"
#include "collector/collector.h"
#include "collector/msg_server.h"
#include "commands.h"
#include "run/launch.h"
#include "run/measure.h"
#include "run/run.h"
#include "settings/settings_tau.h"

/* The kernel's limit on one variable is 128 KiB. */
#define MAX_VARIABLE	(120 << 10)

/* A way to measure more, such as by a preloaded library. */
struct extension {
	const GOptionEntry *options;
	/* Set up the environment of @program, if need be. Returns an exit status. */
	int (*prepare)(const char *program);
};

static const struct extension extensions[] = {
	{ wrappers_options, wrappers_prepare },
	{ run_mpi_options, run_mpi_prepare },
	{ run_openmp_options, run_openmp_prepare },
	{}
};

static void parse(struct measure *measure, int argc, char **argv)
{
	g_autoptr(GArray) options = g_array_sized_new(true, true, sizeof(GOptionEntry), 1);
	struct tool_syntax syntax = {
		.operands = "[--] PROGRAM [ARGUMENT...]",
		.summary = "Measures a program, its threads and its children, and prints the report\n"
			   "on standard error. Exits as the program did.",
		.example = "  ktau run -e 'ext4_*' -- sqlite3 test.db .dump\n"
			   "  ktau run --slower-than 2ms -- ./server",
		.runs_program = true,
	};

	for (const struct extension *extension = extensions; extension->options; extension++) {
		for (const GOptionEntry *option = extension->options; option->long_name; option++)
			g_array_append_val(options, *option);
	}
	syntax.options = (void *)options->data;
	if (!measure_parse(measure, &syntax, argc, argv))
		exit(tool_usage("name a program to run"));
}

static int prepare_extensions(const char *program)
{
	int status = 0;

	for (const struct extension *extension = extensions; extension->options && !status;
	     extension++)
		status = extension->prepare(program);
	preload_check(program);
	return status;
}

/* Without the socket, programs that use regions write those for themselves. */
static int open_listener(char *name)
{
	int listener = ktau_channel_listen(name);

	if (listener < 0 || fd_can_stay_open(listener))
		return MAX(listener, -1);
	close(listener);
	return -1;
}

static void export_collector(struct collector *collector, const char *name)
{
	char key[24];

	collector->key = ktau_random_id() & INT64_MAX;
	snprintf(key, sizeof(key), "%" PRIu64, collector->key);
	g_setenv("KTAU_COLLECTOR", name, true);
	g_setenv("KTAU_COLLECTOR_KEY", key, true);
}

static int start_collector(struct measure *measure, char **command)
{
	struct collector *collector = &measure->collector;
	char name[KTAU_CHANNEL_NAME];
	int status;

	collector->listener = open_listener(name);
	status = measure_start(measure, command);
	if (status)
		return status;

	if (ktau_run_export(&measure->run, collector->watch.id)) {
		measure_discard(measure);
		return tool_error("%s", ktau_last_error());
	}
	if (collector->listener >= 0)
		export_collector(collector, name);
	sandboxed_start();
	if (measure->settings.events && collector->list.text &&
	    strlen(collector->list.text) < MAX_VARIABLE)
		g_setenv("KTAU_EVENT", collector->list.text, true);
	return 0;
}

static void flush(void *collector)
{
	collector_flush(collector);
}

static int measure_program(struct measure *measure, struct launch *launch)
{
	struct collector *collector = &measure->collector;
	struct wall_time_only wall_time = { .path = launch->path };
	uint32_t end_flags;
	bool all_ended;
	int status;

	launch->own_signal = measure->settings.flush_signal;
	launch->on_own_signal = flush;
	launch->context = collector;
	wall_time.start_ns = ktau_clock_now(&KTAU_CLOCK_OWN);
	status = launch_start(launch, collector->device);
	collector->leader = launch->pid;
	status = status ?: launch_wait(launch);
	wall_time.end_ns = ktau_clock_now(&KTAU_CLOCK_OWN);
	if (status) {
		measure_discard(measure);
		return status;
	}

	preload_write_note(&collector->writer);
	end_flags = WIFEXITED(launch->status) ? REC_END_LEADER_EXITED : 0;
	all_ended = descendants_wait(collector);
	if (measure->no_kernel && !collector->leader_has_arena) {
		wall_time.pid = launch->pid;
		wall_time.exited = WIFEXITED(launch->status);
		wall_time_only_write(&wall_time, &collector->writer);
	}
	if (!all_ended)
		measure->background = descendants_follow(measure, end_flags);
	if (!measure->background)
		run_finish(collector, end_flags);
	return 0;
}

/* The recording is safe by now, so a long report may be interrupted. */
static void print_results(const struct measure *measure, enum run_finish_order order)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	while (sigtimedwait(&set, NULL, &(struct timespec){}) > 0)
		;
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	if (order == RUN_LAST) {
		if (measure->quiet)
			tool_note("recorded in %s", measure->run.dir);
		else
			report_run(stderr, measure->run.dir, wrappers_io());
		tau_files_write((char *[]){ (char *)measure->run.dir, NULL }, true);
	} else {
		tool_note("recorded in %s, without rank 0; see ktau gather", measure->run.dir);
	}
}

/* The other ranks would wait for this one, or the launcher would end them all. */
static int run_unmeasured(struct launch *launch)
{
	tool_note("this rank runs unmeasured");
	g_setenv("KTAU_RECORD", "0", true);
	return launch_replace(launch);
}

int cmd_run(int argc, char **argv)
{
	static struct measure measure;
	static struct launch launch;
	enum run_finish_order order;
	int status;

	parse(&measure, argc, argv);
	launch_init(&launch);
	status = launch_find(&launch, argv + 1);
	if (status)
		return status;
	if (ktau_getenv("KTAU_RECORD") && !measure.settings.record)
		return launch_replace(&launch);

	ktau_tau_apply(&measure.settings, true);
	status = prepare_extensions(launch.path) ?: measure_make_watch(&measure);
	if (status)
		return status;
	status = start_collector(&measure, argv + 1);
	if (status)
		return run_is_rank() ? run_unmeasured(&launch) : status;
	if (measure.no_kernel && run_is_first())
		tool_note("kernel time is missing: %s", measure.no_kernel);

	run_join(measure.run.dir);
	status = measure_program(&measure, &launch);
	order = run_leave();
	if (status)
		return status;
	if (order != RUN_NOT_LAST)
		print_results(&measure, order);
	if (measure.background)
		tool_note("%s left processes running, which are recorded until they end or until: kill %d; for their figures, run: ktau report %s",
			  launch.argv[0], measure.background, measure.run.dir);
	return launch_exit_as_program(&launch);
}
