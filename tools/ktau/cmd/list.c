// SPDX-License-Identifier: MIT
/* ktau list: what can be measured here. Its output is an event list. */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "commands.h"
#include "events/eventlist.h"
#include "events/resolve_catalog.h"
#include "kernel/device.h"
#include "live/cgroups.h"
#include "live/live.h"
#include "util/util.h"

struct listing {
	int fd;
	gboolean all;
	bool comments;
	bool lockdown;			/* it refuses all functions */
	struct ktau_catalog fixed;
	struct ktau_catalog functions;
	unsigned int unsafe;		/* left out */
	unsigned int forbidden;
};

static const char *const descriptions[KTAU_EV_FIRST_SYSCALL] = {
	[KTAU_EV_USER] = "in no other event",
	[KTAU_EV_BLOCKED] = "off the CPU, asleep",
	[KTAU_EV_RUNNABLE] = "off the CPU, woken and waiting for one",
	[KTAU_EV_PREEMPTED] = "off the CPU, pushed off it or yielding",
	[KTAU_EV_IRQ] = "in a hardware interrupt",
	[KTAU_EV_SOFTIRQ] = "in a software interrupt",
	[KTAU_EV_FAULT] = "in a page fault",
	[KTAU_EV_SUM_SYSCALL] = "sum: every system call",
	[KTAU_EV_SUM_SCHEDULE] = "sum: blocked, runnable, preempted and throttled",
	[KTAU_EV_SUM_KERNEL] = "sum: all but user and schedule",
};

static const char *const extra_names[] = KTAU_EXTRA_NAMES;
static const char *const extra_descriptions[KTAU_NR_EXTRA] = {
	[KTAU_EXTRA_THROTTLED] = "off the CPU, because a cgroup's CPU quota is spent",
	[KTAU_EXTRA_TASK_WORK] = "in work that was put off until the return to user mode",
	[KTAU_EXTRA_SIGNAL] = "taking a signal",
	[KTAU_EXTRA_RECLAIM] = "reclaiming or compacting memory",
	[KTAU_EXTRA_WORKER] = "a worker of io_uring or vhost, in no other event",
};

static bool is_forbidden(const struct listing *listing, const struct ktau_event_desc *event)
{
	return (event->flags & KTAU_EVENT_FORBIDDEN) ||
	       (listing->lockdown && event->id >= KTAU_EV_FIRST_FUNCTION);
}

static const char *comment_on(const struct listing *listing, const struct ktau_event_desc *event)
{
	const char *module = ktau_event_module(event);

	if (event->flags & KTAU_EVENT_UNSAFE)
		return "not safe to probe";
	if (is_forbidden(listing, event))
		return listing->lockdown ? "not permitted under lockdown" : "not permitted";
	if (event->id < KTAU_EV_FIRST_SYSCALL)
		return descriptions[event->id];
	for (size_t i = 0; i < KTAU_NR_EXTRA && !*module; i++) {
		if (!strcmp(event->text, extra_names[i]))
			return extra_descriptions[i];
	}
	return *module && strcmp(module, "vmlinux") ? module : NULL;
}

static void print_event(struct listing *listing, const struct ktau_event_desc *event)
{
	const char *comment = listing->comments ? comment_on(listing, event) : NULL;
	char name[KTAU_ITEM_MAX];

	if (!listing->all && (event->flags & KTAU_EVENT_UNSAFE)) {
		listing->unsafe++;
	} else if (!listing->all && is_forbidden(listing, event)) {
		listing->forbidden++;
	} else {
		ktau_event_name(event, name);
		if (comment)
			printf("%-35s # %s\n", name, comment);
		else
			puts(name);
	}
}

/* An alias or an address; or else the reason why there is no such event. */
static int list_resolved(const struct listing *listing, const struct ktau_item *item)
{
	struct ktau_eventlist list;
	int err = ktau_eventlist_resolve(&list, listing->fd, item->word, 0);

	for (uint32_t i = 0; i < list.nr_selected; i++)
		puts(list.names[list.selected[i].cell]);
	ktau_eventlist_free(&list);
	return err;
}

/* Any glob shows the built-in events that it matches, since they are always measured. */
static int list_item(void *context, const struct ktau_item *item)
{
	struct listing *listing = context;
	bool found = false;
	int err;

	if (!item->name)
		return list_resolved(listing, item);
	err = ktau_catalog_candidates(&listing->functions, listing->fd, item);
	if (err)
		return err;

	ktau_catalog_for_each(event, &listing->fixed) {
		if (!item->module && !item->copy && !fnmatch(item->name, event->text, 0)) {
			print_event(listing, event);
			found = true;
		}
	}
	ktau_catalog_for_each(event, &listing->functions) {
		if (ktau_item_matches(item, event)) {
			print_event(listing, event);
			found = true;
		}
	}
	return found ? 0 : list_resolved(listing, item);
}

static int list(struct listing *listing, const char *text)
{
	int err = ktau_catalog_query(&listing->fixed, listing->fd, KTAU_QUERY_FIXED, 0) ?:
		  ktau_list_parse(text, list_item, listing);

	fflush(stdout);
	if (listing->forbidden)
		tool_note("%u more functions are not permitted%s; --all shows them",
			  listing->forbidden,
			  listing->lockdown ? " under lockdown at confidentiality" : " by ktau allow");
	if (listing->unsafe)
		tool_note("%u more functions are not safe to probe; --all shows them",
			  listing->unsafe);
	ktau_catalog_free(&listing->fixed);
	ktau_catalog_free(&listing->functions);
	return err;
}

static int print_cgroup(const char *typed)
{
	g_autofree char *directory = cgroups_find(typed, false);

	puts(directory);
	return 0;
}

int cmd_list(int argc, char **argv)
{
	g_autofree char *cgroup = NULL;
	struct listing listing = {};
	gboolean tau = false;
	const GOptionEntry options[] = {
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &listing.all,
		  "Also show what you cannot measure, and why", NULL },
		{ "tau-symbols", 0, 0, G_OPTION_ARG_NONE, &tau,
		  "Print the symbol file for TAU's -ktausym instead", NULL },
		{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME, &cgroup,
		  "Print this cgroup's or unit's directory instead", "PATH" },
		{}
	};
	const struct tool_syntax syntax = {
		.operands = "[GLOB...]",
		.summary = "Lists the events that you can measure here: built-in ones, system calls and\n"
			   "kernel functions.",
		.example = "  ktau list 'tcp_*'\n  ktau list 'ext4:*write*' > events.txt",
		.options = options,
	};
	g_autofree char *text = tool_parse(&syntax, argc, argv) ? g_strjoinv("\n", argv + 1) :
								  g_strdup("*");
	struct ktau_info info;
	int err;

	if (cgroup && (argv[1] || listing.all || tau))
		return tool_usage("--cgroup takes one path or name, and no other argument");
	if (cgroup)
		return print_cgroup(cgroup);
	if (tau && (argv[1] || listing.all))
		return tool_usage("--tau-symbols lists everything, and takes no other argument");
	listing.comments = listing.all || isatty(STDOUT_FILENO);
	listing.fd = ktau_device_open(&info);
	if (listing.fd < 0)
		return tool_error("%s", ktau_last_error());
	listing.lockdown = info.flags & KTAU_INFO_LOCKDOWN;
	err = tau ? list_tau_symbols(listing.fd) : list(&listing, text);
	ktau_device_close(listing.fd);
	return err ? tool_error("%s", ktau_last_error()) : 0;
}
