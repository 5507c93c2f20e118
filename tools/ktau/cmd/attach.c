// SPDX-License-Identifier: MIT
/* ktau attach: measure processes that are running already. */
#include <stdio.h>
#include <stdlib.h>

#include <glib-unix.h>

#include "base/error.h"
#include "commands.h"
#include "kernel/device.h"
#include "run/measure.h"

static char *duration;

static const GOptionEntry options[] = {
	{ "duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration,
	  "Stop after this long, such as 10s", "TIME" },
	{}
};

static const struct tool_syntax syntax = {
	.operands = "PID...",
	.summary = "Measures running processes and their later threads and children, until they\n"
		   "end, the time is up or you interrupt it. Then prints the report.",
	.example = "  ktau attach -d 10s -e 'tcp_*' 4242",
	.options = options,
};

/* A number without a unit means seconds, as it does to sleep(1). */
static uint64_t parse_duration(void)
{
	g_autofree char *seconds = g_strconcat(duration, "s", NULL);
	size_t length;
	const char *text = ktau_trim(duration, &length);
	bool unitless = length && g_ascii_isdigit(text[length - 1]);
	uint64_t ns;

	if ((!unitless || ktau_parse_duration("", seconds, &ns)) &&
	    ktau_parse_duration("--duration", duration, &ns))
		exit(tool_usage("%s", ktau_last_error()));
	if (ns / 1000000 >= G_MAXUINT)
		exit(tool_usage("--duration: '%s' is more than 49 days; leave it out", duration));
	return ns;
}

static uint32_t parse_pid(const char *text)
{
	g_autofree char *digits = g_strstrip(g_strdup(text));
	guint64 pid;

	if (!g_ascii_string_to_unsigned(digits, 10, 1, G_MAXINT32, &pid, NULL))
		exit(tool_usage("'%s' is not a process id", text));
	return pid;
}

static gboolean stop(void *loop)
{
	g_main_loop_quit(loop);
	return G_SOURCE_CONTINUE;
}

static void stop_if_idle(struct collector *collector)
{
	if (collector_is_idle(collector))
		stop(collector->context);
}

static int attach(struct measure *measure, char **pids)
{
	for (; *pids; pids++) {
		if (ktau_device_attach(measure->collector.device, KTAU_TARGET_PROCESS,
				       parse_pid(*pids), 0)) {
			tool_error("%s", ktau_last_error());
			measure_discard(measure);
			return EXIT_FAILURE;
		}
	}
	return 0;
}

static int record(struct measure *measure, char **pids, uint64_t duration_ns)
{
	g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, false);
	g_autofree char *list = g_strjoinv(" ", pids);
	const unsigned int signals[] = {
		g_unix_signal_add(SIGINT, stop, loop),
		g_unix_signal_add(SIGTERM, stop, loop),
		g_unix_signal_add(SIGHUP, stop, loop),
	};
	int status;

	measure->collector.after_round = stop_if_idle;
	measure->collector.context = loop;
	status = measure_start(measure, (char *[]){ "ktau", "attach", list, NULL }) ?:
		 attach(measure, pids);
	if (status)
		return status;

	tool_note("attached to %s%s", list, duration_ns ? "" : "; press Ctrl-C to stop");
	if (duration_ns)
		g_timeout_add((duration_ns + 999999) / 1000000, stop, loop);
	g_main_loop_run(loop);
	collector_finish(&measure->collector, REC_END_ATTACHED);

	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		g_source_remove(signals[i]);
	return 0;
}

int cmd_attach(int argc, char **argv)
{
	static struct measure measure;
	uint64_t duration_ns;
	int status;

	if (!measure_parse(&measure, &syntax, argc, argv))
		return tool_usage("name a process id");
	for (char **pid = argv + 1; *pid; pid++)
		parse_pid(*pid);
	duration_ns = duration ? parse_duration() : 0;

	/* There are no regions to trace. */
	if (measure.settings.trace)
		measure.settings.trace = REC_TRACE_KERNEL;

	status = measure_make_watch(&measure);
	if (!status && measure.no_kernel)
		status = tool_error("%s", measure.no_kernel);
	status = status ?: record(&measure, argv + 1, duration_ns);
	if (status)
		return status;
	if (!measure.quiet)
		return report_run(stdout, measure.run.dir, false);
	tool_note("recorded in %s", measure.run.dir);
	return 0;
}
