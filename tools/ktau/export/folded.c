// SPDX-License-Identifier: MIT
/* Folded stacks for flame graph tools: frames joined by ";", a space, and nanoseconds. */
#include <inttypes.h>

#include "analysis/stretch.h"
#include "analysis/wall_time.h"
#include "export.h"
#include "util/util.h"

int export_folded(const struct export *e)
{
	g_autoptr(GArray) ends = g_array_new(FALSE, TRUE, sizeof(size_t));
	g_autoptr(GPtrArray) threads = stretch_threads(e->rec);
	struct wall_time time =
		wall_time_load(e->rec, threads, e->all ? WALL_TIME_IDLE : 0, progress_profiles);
	const struct tree_node *node = time.first;
	g_autoptr(GString) stack = g_string_new(NULL);

	for (; node; node = tree_next(node, true)) {
		g_autofree char *name = export_escape(node->name, ";");

		g_array_set_size(ends, node->depth + 2);
		g_string_truncate(stack, g_array_index(ends, size_t, node->depth));
		/* flamegraph.pl knows the kernel's frames by this suffix. */
		g_string_append_printf(stack, "%s%s%s", node->depth ? ";" : "", name,
				       node->cell ? "_[k]" : "");
		g_array_index(ends, size_t, node->depth + 1) = stack->len;
		if (node->self_ns)
			fprintf(e->out, "%s %" PRIu64 "\n", stack->str, node->self_ns);
	}
	export_note_idle(time.left_out_ns);
	tree_free(time.tree);
	return 0;
}
