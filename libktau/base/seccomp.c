// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "atomic.h"
#include "seccomp.h"
#include "sys.h"

#define MAX_FILTERS		64
#define MAX_INSTRUCTIONS	(4 * BPF_MAXINSNS)

/* Each instruction is written as 16 hexadecimal digits. A variable must stay below 128 KiB. */
#define DIGITS			16
#define ENTRY_BYTES		(BPF_MAXINSNS * DIGITS + 256)

#define COUNT_FIELD		"\nSeccomp_filters:"

/* In the variable, this may follow the count. */
#define IN_CONTAINER		'c'

/* The program may not be able to map memory any more. Only the part in use is ever touched. */
static struct sock_filter instructions[MAX_INSTRUCTIONS];
static struct sock_fprog filters[MAX_FILTERS];
static char entry[ENTRY_BYTES];

static unsigned int nr_filters;		/* released after the filter */
static unsigned int nr_settled;
static unsigned int nr_accounted;	/* as the kernel counts: with repeats, and unknown ones */
static bool refuse_all;
static bool in_container;		/* when the unknown ones were accounted for */

int ktau_may_call(long number, const long *arguments)
{
	unsigned int count = load_acquire(&nr_filters);

	for (unsigned int i = 0; i < count; i++) {
		if (!ktau_filter_allows(&filters[i], number, arguments))
			return 0;
	}
	return !uatomic_read(&refuse_all);
}

void ktau_filters_refuse_all(void)
{
	uatomic_set(&refuse_all, true);
}

/* Where the next filter goes, or NULL if one of this @length finds no room. */
static struct sock_filter *next_place(size_t length)
{
	const struct sock_fprog *last = nr_filters ? &filters[nr_filters - 1] : NULL;
	size_t used = last ? last->filter + last->len - instructions : 0;

	if (nr_filters < MAX_FILTERS && length <= MAX_INSTRUCTIONS - used)
		return instructions + used;
	ktau_filters_refuse_all();
	return NULL;
}

static void publish(struct sock_filter *place, size_t length)
{
	filters[nr_filters] = (struct sock_fprog){ length, place };
	store_release(&nr_filters, nr_filters + 1);
}

void ktau_filters_add(const struct sock_fprog *filter)
{
	size_t bytes = filter->len * sizeof(*filter->filter);
	struct sock_filter *place;

	/* Each of many threads may install the same one. */
	for (unsigned int i = 0; i < nr_filters; i++) {
		if (filters[i].len == filter->len && !memcmp(filters[i].filter, filter->filter, bytes))
			return;
	}
	place = next_place(filter->len);
	if (place)
		publish(memcpy(place, filter->filter, bytes), filter->len);
}

/* The count has a fixed width, so that the text only grows under a thread that is reading it. */
static void write_entry(void)
{
	char head[32], *end = entry;

	end = mempcpy(end, head, sprintf(head, KTAU_FILTERS_VARIABLE "=%04u%c", nr_accounted,
					 in_container ? IN_CONTAINER : '-'));
	for (unsigned int i = 0; i < nr_filters; i++) {
		if (filters[i].len * DIGITS + 2 > entry + sizeof(entry) - end) {
			*entry = '\0';
			return;
		}
		*end++ = ',';
		for (unsigned int j = 0; j < filters[i].len; j++) {
			uint64_t word;

			memcpy(&word, &filters[i].filter[j], sizeof(word));
			end = mempcpy(end, head, sprintf(head, "%016" PRIx64, word));
		}
	}
}

void ktau_filters_settle(bool installed)
{
	if (!installed) {
		store_release(&nr_filters, nr_settled);
		return;
	}
	nr_settled = nr_filters;
	nr_accounted++;
	write_entry();
}

const char *ktau_filters_entry(void)
{
	if (uatomic_read(&refuse_all))
		return "";
	return uatomic_read(&nr_settled) ? entry : NULL;
}

/* This makes only calls that the dynamic loader has made before. Without /proc it finds none. */
static unsigned int count_filters(void)
{
	char status[8192];
	long length = ktau_read_file("/proc/self/status", status, sizeof(status) - 1);
	const char *field;

	status[length > 0 ? length : 0] = '\0';
	field = strstr(status, COUNT_FIELD);
	return field ? atoi(field + strlen(COUNT_FIELD)) : 0;
}

/* By the files that Docker, Podman and Apptainer leave. This too makes only the loader's calls. */
static bool is_in_container(void)
{
	static const char *const marks[] = { "/.dockerenv", "/run/.containerenv", "/.singularity.d" };
	char byte;

	for (size_t i = 0; i < CAA_ARRAY_SIZE(marks); i++) {
		long result = ktau_read_file(marks[i], &byte, 1);

		if (result >= 0 || result == -EISDIR)
			return true;
	}
	return false;
}

static const char *read_filter(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef") / DIGITS;
	struct sock_filter *place = next_place(length);
	char digits[DIGITS + 1] = "";

	for (size_t i = 0; place && i < length; i++) {
		uint64_t word = strtoull(memcpy(digits, text + i * DIGITS, DIGITS), NULL, 16);

		memcpy(&place[i], &word, sizeof(word));
	}
	if (place)
		publish(place, length);
	return text + length * DIGITS;
}

bool ktau_filters_inherit(const char *text)
{
	unsigned int count = count_filters();

	nr_accounted = atoi(text);
	in_container = text[strspn(text, "0123456789")] == IN_CONTAINER;
	/* A container's own filter refuses a call with an error, and kills at none. */
	if (count == nr_accounted + 1 && !in_container && is_in_container()) {
		in_container = true;
		nr_accounted++;
	}
	text += strcspn(text, ",");
	while (*text == ',')
		text = read_filter(text + 1);
	nr_settled = nr_filters;
	write_entry();
	return count <= nr_accounted;
}

bool ktau_filters_tally_path(char *path, size_t size)
{
	const char *dir = getenv("KTAU_DIR"), *run = getenv("KTAU_RUN"), *name = getenv("KTAU_COLLECTOR");

	return dir && run && name && (size_t)snprintf(path, size, "%s/%s/.%s", dir, run, name) < size;
}

void ktau_filters_tally(void)
{
	char path[PATH_MAX], byte;
	long fd;

	if (!ktau_filters_tally_path(path, sizeof(path)))
		return;
	fd = ktau_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0) {
		ktau_sys(read, fd, &byte, 1);
		ktau_sys(close, fd);
	}
}

int ktau_filters_export(void)
{
	unsigned int count = count_filters();

	nr_accounted = count > nr_accounted ? count : nr_accounted;
	in_container = is_in_container();
	write_entry();
	return *entry ? setenv(KTAU_FILTERS_VARIABLE, strchr(entry, '=') + 1, 1) : 0;
}
