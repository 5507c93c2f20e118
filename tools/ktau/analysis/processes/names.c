// SPDX-License-Identifier: MIT
/* Short descriptions of processes: the program, and the arguments that tell it from its namesakes. */
#include <inttypes.h>
#include <string.h>

#include "internal.h"
#include "util/text.h"

#define MAX_COLUMNS	60

/* How much an argument says of a process's job, from least to most. */
enum worth {
	TEMPORARY_FILE,
	OPTION,
	SYSTEM_FILE,
	OUTPUT_FILE,
	WORD,
	FILE_NAME,
	SCRIPT,
};

/* Each step is taken only by processes that the one before left alike. */
enum detail {
	BASE_NAME,
	WHOLE_PATH,
	SECOND_ARGUMENT,
	NR_DETAILS,
};

struct use {
	const char *program;
	const char *argument;
	unsigned int count;			/* of processes */
	const struct process_node *last;	/* that was counted */
};

char *process_command(const struct rd_process *process)
{
	return process->argv ? g_strjoinv(" ", (char **)process->argv) : g_strdup(process->program);
}

RD_DEFINE_KEY(use, offsetof(struct use, count));

static struct use *get_use(GHashTable *uses, const struct rd_process *process, const char *argument)
{
	struct use like = { .program = process->program, .argument = argument };
	struct use *use = g_hash_table_lookup(uses, &like);

	if (!use) {
		use = g_memdup(&like, sizeof(like));
		g_hash_table_add(uses, use);
	}
	return use;
}

static void count_uses(GHashTable *uses, const struct process_node *node)
{
	const char *const *argv = node->process->argv;

	for (int i = 1; argv && argv[i]; i++) {
		struct use *use = get_use(uses, node->process, argv[i]);

		use->count += use->last != node;
		use->last = node;
	}
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] && !strpbrk(path, " :=") ? slash + 1 : path;
}

/* @argument is not the first of its list. */
static enum worth worth_of(const char *const *argument)
{
	const char *text = *argument, *name = base_name(text), *dot = strrchr(name, '.');

	/* A compiler driver hands files such as /tmp/ccA1b2C3.s from one step to the next. */
	if (!*text || (name != text && g_str_has_prefix(name, "cc") && dot == name + 8))
		return TEMPORARY_FILE;
	if (*text == '-')
		return OPTION;
	if (!strcmp(argument[-1], "-c") && strchr(text, ' '))
		return SCRIPT;
	if (g_str_has_prefix(text, "/usr/") || g_str_has_prefix(text, "/lib"))
		return SYSTEM_FILE;
	if (!strcmp(argument[-1], "-o") || g_str_has_prefix(argument[-1], "-MF") ||
	    g_str_has_prefix(argument[-1], "-MT") || !strcmp(argument[-1], "-MD") ||
	    !strcmp(argument[-1], "-MMD") || !strcmp(argument[-1], "-include"))
		return OUTPUT_FILE;
	return dot && dot > name && g_ascii_isalpha(dot[1]) ? FILE_NAME : WORD;
}

/* The place of the argument of most worth, or 0. Of equals, take the rarest and then the first. */
static int best_argument(GHashTable *uses, const struct rd_process *p)
{
	int best = 0;

	for (int i = 1; p->argv && p->argv[i]; i++) {
		int worth = worth_of(p->argv + i);

		if (worth == TEMPORARY_FILE)
			continue;
		if (!best || (worth - (int)worth_of(p->argv + best) ?:
			      rd_descending(get_use(uses, p, p->argv[i])->count,
					    get_use(uses, p, p->argv[best])->count)) > 0)
			best = i;
	}
	return best;
}

/* The place of the rarest argument that fewer than @limit namesakes have, or 0. */
static int rarest_argument(GHashTable *uses, const struct rd_process *p, unsigned int limit)
{
	int rarest = 0;

	for (int i = 1; p->argv[i]; i++) {
		unsigned int count = get_use(uses, p, p->argv[i])->count;

		if (count < limit && worth_of(p->argv + i) != TEMPORARY_FILE) {
			rarest = i;
			limit = count;
		}
	}
	return rarest;
}

/* @alike processes have the description of the step before. Returns NULL to keep that. */
static char *describe(GHashTable *uses, const struct rd_process *p, enum detail detail,
		      unsigned int alike)
{
	int best = best_argument(uses, p), second;
	unsigned int count;

	if (!best)
		return g_strdup(p->program);
	count = get_use(uses, p, p->argv[best])->count;
	if (detail == BASE_NAME)
		return g_strconcat(p->program, worth_of(p->argv + best) == SCRIPT ? " -c " : " ",
				   base_name(p->argv[best]), NULL);
	if (detail == WHOLE_PATH)
		return count < alike ? g_strjoin(" ", p->program, p->argv[best], NULL) : NULL;
	second = rarest_argument(uses, p, count);
	return second ? g_strjoin(" ", p->program, p->argv[MIN(best, second)],
				  p->argv[MAX(best, second)], NULL) : NULL;
}

static void add_detail(struct processes *processes, struct rd_recording *rec, GHashTable *uses,
		       enum detail detail)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	struct process_node *node;

	rd_for_each(node, processes->nodes) {
		size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, node->description));

		g_hash_table_insert(counts, (void *)node->description, GSIZE_TO_POINTER(count + 1));
	}
	rd_for_each(node, processes->nodes) {
		size_t alike = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, node->description));
		g_autofree char *text = alike > 1 || detail == BASE_NAME ?
					describe(uses, node->process, detail, alike) : NULL;
		g_autofree char *cut = text ? text_cut(text, MAX_COLUMNS) : NULL;

		if (cut)
			node->description = rd_intern(rec, cut);
	}
}

static const char *describe_sum(struct rd_recording *rec, const struct process_node *node)
{
	const struct rd_summed *summed = node->summed;
	bool whole = summed->nr_processes && summed->nr_processes * 2 >= summed->nr_threads;
	uint64_t count = whole ? summed->nr_processes : summed->nr_threads;
	g_autofree char *text = g_strdup_printf("%" PRIu64 " ended %s%s of %s", count,
						whole ? "run" : "thread", PLURAL(count),
						node->process->program);

	/* A shell's child is a shell until its exec, and counts as what it then becomes. */
	if (!count) {
		g_free(text);
		text = g_strdup_printf("ended runs of %s, before an exec", node->process->program);
	}
	return rd_intern(rec, text);
}

const char *process_text(struct rd_recording *rec, const struct process_node *node)
{
	g_autofree char *text = g_strdup_printf("%s [%u]", node->description, node->process->pid);

	return node->summed ? node->description : rd_intern(rec, text);
}

void processes_describe(struct processes *processes, struct rd_recording *rec)
{
	g_autoptr(GHashTable) uses = g_hash_table_new_full(use_hash, use_equal, g_free, NULL);
	struct process_node *node;

	rd_for_each(node, processes->nodes)
		count_uses(uses, node);
	for (enum detail detail = BASE_NAME; detail < NR_DETAILS; detail++)
		add_detail(processes, rec, uses, detail);
	rd_for_each(node, processes->nodes) {
		if (node->summed)
			node->description = describe_sum(rec, node);
	}
}
