// SPDX-License-Identifier: GPL-2.0
/*
 * The input is an environment, with an entry on each line, and then the files of mock_files.c. It is
 * also given whole to each parser of a value, and run as a seccomp filter.
 */
#include <inttypes.h>
#include <sys/mman.h>

/* Only its static variables can take filters away again. */
#include "base/seccomp.c"	/* NOLINT(bugprone-suspicious-include) */

#include "fuzz.h"
#include "settings/preload.h"
#include "settings/settings_tau.h"
#include "wrap/functions/patterns.h"
#include "wrap/io/call.h"

/* What the I/O wrapper's exec.c needs. It has met no descriptor yet. */

struct io_file *io_file(const char *name) { return NULL; }
struct io_file *io_fd_peek(int fd) { return NULL; }
struct io_file *io_fd_set(int fd, struct io_file *file) { return file; }
struct io_file *io_standard_file(int fd, const char *word) { return NULL; }
void io_fds_visit(void (*visit)(void *, int, const struct io_file *), void *context) {}
void *io_resolve(struct io_site *site) { abort(); }
bool io_is_recorded(void) { return false; }
int io_own_begin(void) { return 0; }
void io_own_end(int saved_errno) {}

/* A quantity is refused with a message, or means the same when it is written in its base @unit. */
static void check_quantity(int (*parse)(const char *, const char *, uint64_t *), const char *unit,
			   const char *text)
{
	uint64_t value = 1, again;
	char plain[32];

	if (parse("QUANTITY", text, &value)) {
		fuzz_check_error("QUANTITY");
		g_assert(value == 1);
		return;
	}
	snprintf(plain, sizeof(plain), "%" PRIu64 "%s", value, unit);
	g_assert(!parse("", plain, &again) && again == value);
}

static void check_values(const char *text)
{
	uint64_t calls, ns;

	check_quantity(ktau_parse_duration, "ns", text);
	check_quantity(ktau_parse_size, "", text);
	if (ktau_parse_throttle("THROTTLE", text, &calls, &ns))
		fuzz_check_error("THROTTLE");
}

static void check_run(const struct ktau_settings *settings)
{
	static struct ktau_run run;

	ktau_job_rank();
	if (ktau_run_open(&run, settings)) {
		fuzz_check_error("KTAU_");
		return;
	}
	g_assert(*run.name && !strchr(run.name, '/') && strcmp(run.name, ".") && strcmp(run.name, ".."));
	g_assert(*run.dir == '/' && g_str_has_suffix(run.dir, run.name));
}

static void check_settings(void)
{
	struct ktau_settings settings;
	const char *events;

	if (ktau_settings_read(&settings))
		fuzz_check_error("KTAU_");
	g_assert(settings.trace <= REC_TRACE_KERNEL && settings.slowest <= KTAU_SLOWEST_MAX);
	g_assert(__builtin_popcount(settings.ring_bytes) == 1);
	g_assert(settings.ring_bytes <= KTAU_MAX_RING_BYTES && settings.flush_signal < NSIG);
	check_run(&settings);

	events = settings.events;
	ktau_tau_apply(&settings, true);
	g_assert(!events || g_str_has_prefix(settings.events, events));
	if (settings.events != events)
		free((void *)settings.events);
}

static void check_patterns(void)
{
	g_autofree char *list = ktau_patterns_read("KTAU_INCLUDE", "(<[", ")>]");

	for (const char *glob = list ?: ""; *glob; glob += strlen(glob) + 1)
		g_assert(!strpbrk(glob, ", \t(<["));
	g_assert(ktau_patterns_depth() <= INT_MAX);
}

static void check_preload(const char *list)
{
	g_autofree char *rest = g_malloc(strlen(list) + 1);

	g_assert(ktau_preload_strip(rest, list, REC_PROGRAM_OLD_GLIBC) == ktau_preload_has_ours(list));
	g_assert(!ktau_preload_has_ours(rest) && ktau_preload_is_readable(rest));
	ktau_preload_strip(rest, list, REC_PROGRAM_OTHER_LIBC);
	ktau_preload_is_readable(list);
	ktau_preload_note(list, list, REC_PROGRAM_STATIC);
}

static void forget_filters(void)
{
	memset(entry, 0, strlen(entry));
	nr_filters = 0;
	nr_settled = 0;
	nr_accounted = 0;
	refuse_all = false;
}

/* Returns a bit for each of some system calls, which is set if the filters allow it. */
static uint64_t try_calls(void)
{
	uint64_t allowed = 0;

	for (long number = 0; number < 8; number++)
		allowed = allowed << 1 | ktau_may_call(number, OWN_SIX(0, -number, 1, 2, 0, 0, 0));
	return allowed;
}

/* A program that inherits the filters must come to the same verdicts. */
static void check_inheritance(void)
{
	g_autofree char *passed = g_strdup(ktau_filters_entry());
	uint64_t allowed = try_calls();

	forget_filters();
	if (passed && *passed) {
		ktau_filters_inherit(strchr(passed, '=') + 1);
		g_assert_cmpuint(try_calls(), ==, allowed);
		forget_filters();
	}
}

static void check_filters(const char *data, size_t size)
{
	ktau_filters_add(&(struct sock_fprog){ size / sizeof(struct sock_filter), (void *)data });
	ktau_filters_settle(true);
	check_inheritance();
	ktau_filters_inherit(getenv(KTAU_FILTERS_VARIABLE) ?: data);
	check_inheritance();
}

void fuzz_one(const char *data, size_t size)
{
	g_autofree char *entries = g_strndup(data, strcspn(data, "\f"));
	g_auto(GStrv) lines = g_strsplit(entries, "\n", 0);
	char **real = environ;

	mock_files_set(data, size);
	check_values(data);
	check_preload(data);
	environ = lines;
	check_settings();
	check_patterns();
	check_wrapper_settings();
	check_filters(data, size);
	if (getenv("KTAU_IO_NAMES"))
		io_inherit();
	environ = real;
}
