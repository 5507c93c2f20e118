// SPDX-License-Identifier: MIT
/*
 * Classic containers and counters. A counter is a set of <ktau.h>, and a container only holds them.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <urcu/list.h>

#include "base/atomic.h"
#include "base/error.h"
#include "classic.h"
#include "counters/counters.h"
#include "events/token.h"
#include "kernel/device.h"

#define MAX_SYMBOLS	64

/* A container and its counters belong to the thread that made them, so they have no lock. */
struct ktau_classic_container {
	struct cds_list_head counters;
};

struct ktau_classic_counter {
	struct ktau_counters *set;
	uint64_t tick_rate;
	struct cds_list_head link;	/* in its container */
};

/*
 * Print each new error once, because TAU prints only the number and retries at every timer. Returns
 * @err.
 */
static int print_error(int err, const char *name)
{
	static int last_printed;

	if (err && uatomic_xchg(&last_printed, err) != err)
		dprintf(2, "ktau: %.64s: %s\n", name, ktau_last_error());
	return err;
}

static int check_device(int type, int self)
{
	int fd;

	if (type != KTAU_TYPE_PROFILE || !self)
		return ktau_fail(-EINVAL,
				 "a container must have the type KTAU_TYPE_PROFILE and self 1");
	fd = ktau_device_open(NULL);
	ktau_device_close(fd);
	return fd < 0 ? fd : 0;
}

ktau_ushcont *ktau_add_container(int type, int self, pid_t *pid, unsigned int nopids,
				 unsigned int *flags, unsigned long size)
{
	int saved_errno = errno;
	ktau_ushcont *cont = NULL;

	if (!print_error(check_device(type, self), "no kernel counters"))
		cont = malloc(sizeof(*cont));
	if (cont)
		CDS_INIT_LIST_HEAD(&cont->counters);
	errno = saved_errno;
	return cont;
}

int ktau_del_container(int type, int self, pid_t *pid, unsigned int nopids, unsigned int *flags,
		       ktau_ushcont *cont)
{
	ktau_ush_ctr *ctr, *next;

	if (!cont)
		return -EINVAL;
	cds_list_for_each_entry_safe(ctr, next, &cont->counters, link)
		ktau_put_counter(ctr);
	free(cont);
	return 0;
}

static int name_token(const struct ktau_catalog *catalog, uint32_t token, char *name)
{
	int found = 0;

	ktau_catalog_for_each(event, catalog) {
		if (ktau_token(event) == token && ktau_event_is_entry(event) && !found++)
			ktau_event_name(event, name);
	}
	if (found == 1)
		return 0;
	return ktau_fail(-ENOENT,
			 "the symbol %#x means %s here: check the spelling, and that the symbol file is from: ktau list --tau-symbols",
			 token, found ? "several functions" : "no event");
}

/* Write the event list of @syms into @list. */
static int name_symbols(int fd, int nsyms, const unsigned long *syms, char *list)
{
	struct ktau_catalog fixed = {}, functions = {};
	int err = ktau_catalog_query(&fixed, fd, KTAU_QUERY_FIXED, 0);

	for (int i = 0; i < nsyms && !err; i++) {
		if (syms[i] > UINT32_MAX) {
			sprintf(list, "%#lx", syms[i]);
		} else if (syms[i] & KTAU_TOKEN_FUNCTION) {
			if (!functions.data)
				err = ktau_catalog_query(&functions, fd, KTAU_QUERY_PREFIX,
							 (uintptr_t)"");
			err = err ?: name_token(&functions, syms[i], list);
		} else {
			err = name_token(&fixed, syms[i], list);
		}
		if (!err)
			list = stpcpy(list + strlen(list), ",");
	}
	ktau_catalog_free(&fixed);
	ktau_catalog_free(&functions);
	return err;
}

static int open_set(int nsyms, const unsigned long *syms, struct ktau_counters **set)
{
	char *list = malloc(nsyms * KTAU_ITEM_MAX + 1);
	int fd, err;

	if (!list)
		return ktau_fail(-ENOMEM, "out of memory");
	fd = ktau_device_open(NULL);
	err = fd < 0 ? fd : name_symbols(fd, nsyms, syms, list);
	ktau_device_close(fd);
	if (!err)
		err = ktau_counters_open(list, set);
	free(list);
	return err;
}

static int get_counter(ktau_ushcont *cont, int nsyms, const unsigned long *syms, ktau_ush_ctr **out)
{
	struct ktau_counters *set = NULL;
	ktau_ush_ctr *ctr;
	int err;

	if (!cont || !syms || !out || nsyms < 1 || nsyms > MAX_SYMBOLS)
		return ktau_fail(-EINVAL, "a counter needs a container, and 1 to %d symbols",
				 MAX_SYMBOLS);
	*out = NULL;
	err = open_set(nsyms, syms, &set);
	if (err || !set)
		return err;
	ctr = malloc(sizeof(*ctr));
	if (!ctr) {
		ktau_counters_close(set);
		return ktau_fail(-ENOMEM, "out of memory");
	}
	*ctr = (ktau_ush_ctr){ .set = set, .tick_rate = ktau_tick_rate(&set->clock) };
	cds_list_add(&ctr->link, &cont->counters);
	*out = ctr;
	return 0;
}

int ktau_get_counter(ktau_ushcont *cont, const char *name, int nsyms, unsigned long *syms,
		     ktau_ush_ctr **out)
{
	int saved_errno = errno;
	int err = print_error(get_counter(cont, nsyms, syms, out), name ?: "counter");

	errno = saved_errno;
	return err;
}

int ktau_put_counter(ktau_ush_ctr *ctr)
{
	if (!ctr)
		return -EINVAL;
	cds_list_del(&ctr->link);
	ktau_counters_close(ctr->set);
	free(ctr);
	return 0;
}

/* Symbol i has the kind @types[i * @step]. */
static int copy(const ktau_ush_ctr *ctr, unsigned long long *values, int n, const int *types,
		size_t step)
{
	struct ktau_reading readings[MAX_SYMBOLS];
	int err = ctr && values && types ? ktau_counters_read(ctr->set, readings, n) : -EINVAL;

	for (int i = 0; i < n && !err; i++, types += step) {
		if (*types == KTAU_SHCTR_TYPE_EXCL)
			values[i] = ktau_ticks(readings[i].excl_ns, ctr->tick_rate);
		else if (*types == KTAU_SHCTR_TYPE_INCL)
			values[i] = ktau_ticks(readings[i].incl_ns, ctr->tick_rate);
		else if (*types == KTAU_SHCTR_TYPE_NUM)
			values[i] = readings[i].calls;
		else
			err = -EINVAL;
	}
	return err;
}

int ktau_copy_counter_type(ktau_ush_ctr *ctr, unsigned long long *values, int n, int *types)
{
	return copy(ctr, values, n, types, 1);
}

int ktau_copy_counter_excl(ktau_ush_ctr *ctr, unsigned long long *values, int n)
{
	return copy(ctr, values, n, &(int){ KTAU_SHCTR_TYPE_EXCL }, 0);
}

int ktau_copy_counter_incl(ktau_ush_ctr *ctr, unsigned long long *values, int n)
{
	return copy(ctr, values, n, &(int){ KTAU_SHCTR_TYPE_INCL }, 0);
}

int ktau_copy_counter_count(ktau_ush_ctr *ctr, unsigned long long *values, int n)
{
	return copy(ctr, values, n, &(int){ KTAU_SHCTR_TYPE_NUM }, 0);
}
