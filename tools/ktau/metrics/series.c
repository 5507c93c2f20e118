// SPDX-License-Identifier: MIT
/*
 * Which series there are. A series is never taken away, since sums over its family would then fall.
 * What finds no room is counted under OTHER.
 */
#include <string.h>

#include "internal.h"

#define DETAIL_UNIT_NS		1000000ULL
#define PROGRAM_UNIT_NS		10000000ULL

/*
 * Half of the room goes to whatever comes first. The rest asks for ever more time, so that a script
 * which starts a service cannot crowd out the service, nor a week of trifles the culprit of one night.
 */
static bool has_room(unsigned int used, unsigned int room, uint64_t ns, uint64_t unit_ns)
{
	unsigned int left = room - used;

	if (left > room / 2)
		return true;
	return left && ns >= unit_ns * (left > room / 4 ? 1 : left > room / 8 ? 10 : 100);
}

static int by_name(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

static GTree *details_new(void)
{
	return g_tree_new_full(by_name, NULL, g_free, g_free);
}

static struct detail *get_detail(GTree *details, const char *key)
{
	struct detail *detail = g_tree_lookup(details, key);

	if (!detail) {
		detail = g_new0(struct detail, 1);
		g_tree_insert(details, g_strdup(key), detail);
	}
	return detail;
}

/* NULL if there is no room. */
static struct detail *admit_detail(GTree *details, const char *key, unsigned int *used,
				   unsigned int room, uint64_t ns)
{
	struct detail *detail = g_tree_lookup(details, key);

	if (detail || !has_room(*used, room, ns, DETAIL_UNIT_NS))
		return detail;
	++*used;
	return get_detail(details, key);
}

static struct program *program_new(struct metrics *m, char *label)
{
	struct program *p = g_new0(struct program, 1);

	p->label = label;
	p->syscalls = details_new();
	p->culprits = details_new();
	g_ptr_array_add(m->in_order, p);
	return p;
}

static void program_free(void *data)
{
	struct program *p = data;

	g_tree_unref(p->syscalls);
	g_tree_unref(p->culprits);
	g_free(p->label);
	g_free(p);
}

void series_init(struct metrics *m)
{
	m->programs = g_tree_new_full(by_name, NULL, g_free, NULL);
	m->in_order = g_ptr_array_new_with_free_func(program_free);
	m->losses = details_new();
}

void series_free(struct metrics *m)
{
	g_tree_unref(m->programs);
	g_ptr_array_unref(m->in_order);
	g_tree_unref(m->losses);
}

struct program *series_program(struct metrics *m, const char *name, uint64_t ns)
{
	struct program *p = g_tree_lookup(m->programs, name);

	if (p)
		return p;
	if (!has_room(g_tree_nnodes(m->programs), MAX_PROGRAMS, ns, PROGRAM_UNIT_NS)) {
		m->other = m->other ?: program_new(m, g_strdup("program=\"" OTHER "\""));
		return m->other;
	}
	p = program_new(m, text_label("program", name));
	g_tree_insert(m->programs, g_strdup(name), p);
	return p;
}

struct detail *series_syscall(struct metrics *m, struct program *p, const char *name, uint64_t ns)
{
	char label[sizeof("syscall=\"\"") + KTAU_NAME_MAX];

	/* The module's names need no escapes. */
	stpcpy(stpcpy(stpcpy(label, "syscall=\""), name), "\"");
	return admit_detail(p->syscalls, label, &m->nr_syscalls, MAX_SYSCALLS, ns) ?:
	       get_detail(p->syscalls, "syscall=\"" OTHER "\"");
}

struct counter *series_culprit(struct metrics *m, struct program *p, unsigned int state,
			       enum ktau_culprit_kind kind, const char *name, uint64_t ns)
{
	/* A kind that has no names gets the one that reports give it. */
	static const struct {
		const char *word, *name;
	} kinds[] = {
		[KTAU_CULPRIT_UNKNOWN] = { "unknown", "unknown" },
		[KTAU_CULPRIT_TASK] = { "task", NULL },
		[KTAU_CULPRIT_HIDDEN] = { "hidden", "another user's task" },
		[KTAU_CULPRIT_IDLE] = { "idle", "idle" },
		[KTAU_CULPRIT_IRQ] = { "irq", NULL },
		[KTAU_CULPRIT_VECTOR] = { "vector", NULL },
		[KTAU_CULPRIT_SOFTIRQ] = { "softirq", NULL },
		[KTAU_CULPRIT_CGROUP] = { "cgroup", NULL },
	};
	size_t known = kind < G_N_ELEMENTS(kinds) ? kind : KTAU_CULPRIT_UNKNOWN;
	g_autofree char *culprit = text_label("culprit", kinds[known].name ?: name);
	g_autofree char *labels = g_strconcat("state=\"", text_state_name(state), "\",kind=\"",
					      kinds[known].word, "\",", culprit, NULL);
	struct detail *detail = admit_detail(p->culprits, labels, &m->nr_culprits, MAX_CULPRITS, ns);
	g_autofree char *other = NULL;

	if (detail)
		return detail->counters;
	other = g_strconcat("state=\"", text_state_name(state),
			    "\",kind=\"" OTHER "\",culprit=\"" OTHER "\"", NULL);
	return get_detail(p->culprits, other)->counters;
}

struct counter *series_loss(struct metrics *m, const char *cause)
{
	g_autofree char *label = text_label("cause", cause);

	return get_detail(m->losses, label)->counters;
}
