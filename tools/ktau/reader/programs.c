// SPDX-License-Identifier: MIT
/* The programs that ran without the wrappers: see format/unwrapped.h. */
#include "format/unwrapped.h"
#include "internal.h"

static const struct {
	const char *word, *explanation;
} reasons[REC_PROGRAM_REASONS] = {
	[REC_PROGRAM_WRAPPED] = { "other", "of a cause that a later KTAU can name" },
	[REC_PROGRAM_STATIC] = { "static", "it or its interpreter is linked statically" },
	[REC_PROGRAM_OTHER_LIBC] = {
		"other_libc", "it or its interpreter uses another C library than glibc",
	},
	[REC_PROGRAM_OLD_GLIBC] = {
		"old_glibc", "it or its interpreter uses an older glibc than KTAU was built with",
	},
	[REC_PROGRAM_OTHER_MACHINE] = {
		"other_machine", "it or its interpreter is for another word size or processor",
	},
	[REC_PROGRAM_SET_ID] = { "set_id", "the loader preloads nothing into a set-id program" },
	[REC_PROGRAM_UNREADABLE] = {
		"unreadable", "its file cannot be read, so its C library is unknown",
	},
	[REC_PROGRAM_NO_LIBRARY] = {
		"no_library", "KTAU's libraries cannot be read by its user, or from its root directory",
	},
	[REC_PROGRAM_SECCOMP] = { "seccomp", "its seccomp filter forbids what recording needs" },
	[REC_PROGRAM_ENVIRONMENT] = {
		"environment", "it was started without LD_PRELOAD or KTAU's variables",
	},
	[REC_PROGRAM_STOPPED] = { "stopped", "it entered a sandbox that forbids what recording needs" },
	[REC_PROGRAM_OLD_PYTHON] = { "old_python", "its Python is older than 3.9" },
	[REC_PROGRAM_OTHER_PYTHON] = {
		"other_python", "its Python lacks what the hooks need, as a free-threaded build does",
	},
	[REC_PROGRAM_LATE_PYTHON] = {
		"late_python", "it loaded a Python only after its start; name that libpython in LD_PRELOAD",
	},
};

/* @known maps a program and a reason to their place in rec->unwrapped, plus 1. */
static void count_program(struct rd_recording *rec, GHashTable *known, const char *program,
			  uint32_t reason)
{
	struct rd_unwrapped first = { program, reasons[reason].word, reasons[reason].explanation, 0 };
	char *key = g_strdup_printf("%u %s", reason, program);
	size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(known, key));

	place = place ?: g_array_append_val(rec->unwrapped, first)->len;
	g_hash_table_insert(known, key, GSIZE_TO_POINTER(place));
	g_array_index(rec->unwrapped, struct rd_unwrapped, place - 1).count++;
}

void rd_load_unwrapped(struct rd_reader *r)
{
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) with_library = g_hash_table_new(NULL, NULL);
	const struct rd_chunk_group *group;
	const struct rd_process *p;

	rd_for_each(p, r->rec.processes) {
		if (p->cost_ps)
			g_hash_table_add(with_library, (void *)p->program);
	}
	rd_for_each(group, r->groups[RD_UNWRAPPED].list) {
		size_t size = 0;
		g_autofree struct rec_program *c =
			rd_blob_load(&r->rec, &(struct rd_blob){ .chunk = group->chunk }, &size);
		const char *name;

		if (!c || size < sizeof(*c))
			continue;
		name = rd_intern_fixed(r, c->name, sizeof(c->name));
		if (c->reason == REC_PROGRAM_STOPPED) {
			rd_problem(&r->rec, "%s has no regions from the moment when %s", name,
				   reasons[c->reason].explanation);
		} else if (!(c->flags & REC_PROGRAM_ONLY_LIBKTAU) || c->reason != REC_PROGRAM_STATIC ||
			   !g_hash_table_contains(with_library, name)) {
			count_program(&r->rec, known, name,
				      c->reason < REC_PROGRAM_REASONS ? c->reason : 0);
			rd_add_loss(r, "unwrapped_programs", 1);
		}
	}
}
