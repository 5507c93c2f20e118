// SPDX-License-Identifier: MIT
/* The footer of a report: what was lost, and what measuring cost. */
#include <string.h>

#include "print.h"
#include "util/table.h"

static const struct {
	const char *cause, *meaning;
} loss_meanings[] = {
	{ "arenas", "threads whose regions never reached the collector" },
	{ "blobs", "pieces of a wrapper's data that found no memory" },
	{ "coroutine_scopes", "scopes in a C++20 coroutine, which may be suspended unseen; their time is their caller's" },
	{ "culprits", "waits and interrupts whose culprit found no room; shown as unknown" },
	{ "depth", "kernel calls nested too deep; their time is their caller's" },
	{ "dlmopen_calls", "loads into another namespace, whose functions and I/O are not seen" },
	{ "dropped_calls", "region calls that were not measured, as in a signal handler" },
	{ "exits", "kernel calls whose exit was not seen; closed late, and not counted" },
	{ "forced_closes", "region calls left open, and closed with the region around them" },
	{ "function_calls", "functions called in a signal handler that interrupted a hook" },
	{ "gasp_dump_lines", "lines of a GASP dump that found no memory" },
	{ "gasp_events", "GASP events that found no memory" },
	{ "gasp_threads", "UPC threads that found no memory" },
	{ "gasp_user_events", "user events past the last free tag; create each only once" },
	{ "intervals", "intervals that could not be written; their time is spread over the others" },
	{ "io_calls", "I/O calls in a signal handler that interrupted the wrapper" },
	{ "io_file_names", "files past the limit; shown together as (other files)" },
	{ "io_file_paths", "files that the kernel would not identify; named as they were spelt" },
	{ "kernel_threads", "threads that have regions but no kernel data" },
	{ "latencies", "system calls that are in no percentile, for lack of memory" },
	{ "mark_text", "marks whose text was cut" },
	{ "mpi_communicators", "communicators that found no memory; their messages are missing" },
	{ "mpi_messages", "messages whose peer or end was not seen, as with a freed request" },
	{ "mpi_noise", "parts of the noise analysis that found no memory" },
	{ "no_functions", "runs in which no instrumented function was called; build with -finstrument-functions" },
	{ "no_gasp", "processes whose runtime never called the preloaded GASP tool; link it instead" },
	{ "no_mpi", "runs in which no MPI_Init was seen, as when MPI is linked statically" },
	{ "no_openmp", "runs in which no OpenMP construct was seen, as when GCC's runtime is linked statically" },
	{ "no_python", "runs in which no Python function got a region; check --include and --exclude" },
	{ "openmp_callbacks", "kinds of event that the OpenMP runtime does not report" },
	{ "openmp_calls", "OpenMP constructs that found no memory" },
	{ "openmp_tasks", "tasks of GCC past its first 2048 task constructs; their time is the wait's that ran them" },
	{ "openmp_teams", "times that a thread joined a team of more than 4096, which is not compared" },
	{ "other", "losses of a kind that has no name here" },
	{ "paths", "kernel calls whose path found no room; their totals are right" },
	{ "probes", "calls, by any task, that found no free probe; raise kretprobe_pool" },
	{ "profile_rows", "rows of a profile that found no memory" },
	{ "python_displaced", "processes in which another tool took the place of the hooks; later calls are missing" },
	{ "python_interpreters", "subinterpreters, whose functions have no regions" },
	{ "python_recursions", "recursions too deep to follow in Python 3.11; meanwhile no thread's calls are seen" },
	{ "python_scopes", "blocks of ktau.region() in coroutines; use it as a decorator, or give --python" },
	{ "region_names", "region names that were too long or found no memory" },
	{ "regions_of_ended_threads", "threads whose regions went when they were summed by program; raise --keep" },
	{ "silent_switches", "stack switches seen only at the next region call; the time before it is in no region" },
	{ "sandboxed_processes", "processes whose seccomp filter left no safe way to record regions" },
	{ "slices", "kernel slice records that found no room; raise KTAU_BUFFER, or the memory limit" },
	{ "slow_calls_cut", "slow calls with more kernel slices than could be held back" },
	{ "stacks", "samples of a stack that found no room, or could not be unwound; the others stand for their time" },
	{ "symbol_tables", "parts of the program's files that are damaged; their frames lack names or lines" },
	{ "threads", "threads that could not be measured, for lack of memory or of permission" },
	{ "timelines_of_ended_threads", "threads whose kernel slices went when they were summed by program" },
	{ "totals", "threads whose last totals could not be kept" },
	{ "trace_records", "timeline records that found the disk full, or the buffer (KTAU_BUFFER)" },
	{ "unreached_functions", "programs or libraries whose functions call hooks of their own" },
	{ "unseen_aio", "asynchronous requests, whose bytes are not counted" },
	{ "unseen_io_uring", "io_uring set-ups and mappings; a ring's bytes are not counted" },
	{ "unseen_libraries", "loads with RTLD_DEEPBIND, whose I/O is not seen" },
	{ "unseen_mapped_files", "mappings of files, whose bytes are not counted" },
	{ "unseen_mpi", "processes whose MPI ran unwrapped" },
	{ "unseen_openmp", "OpenMP runtimes that ran unwrapped; see the top" },
	{ "unseen_raw_calls", "transfers through syscall(), whose bytes are not counted" },
	{ "unseen_reflinks", "copies that share their blocks, and so move no bytes" },
	{ "unseen_stdio", "processes whose streams could not be followed in this libc" },
	{ "unwrapped_io_calls", "transfers that went around the wrapper, whose bytes are not counted" },
	{ "unwrapped_programs", "programs that ran without the wrappers; see the top" },
	{ "unwritten_kernel_slices", "kernel slice records that could not be written" },
	{ "unwritten_profiles", "profiles that could not be written" },
	{ "unwritten_trace_bytes", "bytes of the timeline that could not be written" },
	{ "values", "values that were not finite or found no memory" },
	{ "waits", "waits whose place, object or waker found no room; their reason is right" },
	{ "write_errors", "errors at the close of a file, which may lack data" },
};

static const char *loss_meaning(const char *cause)
{
	for (size_t i = 0; i < G_N_ELEMENTS(loss_meanings); i++) {
		if (!strcmp(loss_meanings[i].cause, cause))
			return loss_meanings[i].meaning;
	}
	return NULL;
}

void report_footer(const struct report *r)
{
	struct table *table = table_new("<cause|>count|~meaning");
	const struct summary *s = r->summary;
	const GArray *lost = r->rec->lost;
	g_autoptr(GString) parts = g_string_new(NULL);

	if (lost->len)
		report_title(r, "Lost:");
	else
		report_title(r, r->rec->complete ? "Lost: nothing." :
						   "Lost: nothing but what is said at the top.");
	for (unsigned int i = 0; i < lost->len; i++) {
		const struct rd_loss *loss = &g_array_index(lost, struct rd_loss, i);

		table_row(table, loss->cause, text_count(loss->count).s, loss_meaning(loss->cause));
	}
	table_print(table, r->out);
	if (lost->len)
		fputc('\n', r->out);
	if (s->cost.own_ns > s->cost.ns / 10)
		g_string_printf(parts, ", of which %s in setting up and writing",
				text_duration(s->cost.own_ns).s);
	if (s->cost.collector_ns > s->cost.ns / 10)
		g_string_append_printf(parts, "%s %s while its collector had the CPU",
				       parts->len ? " and" : ", of which",
				       text_duration(s->cost.collector_ns).s);
	paragraph(r->out, 0, 2, "KTAU's own cost: an estimated %s (%s of the time measured)%s.",
		  text_duration(s->cost.ns).s, text_percent(s->cost.ns, s->total_ns).s, parts->str);
}
