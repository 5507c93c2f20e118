// SPDX-License-Identifier: MIT
/* Folded stacks for flame graph tools: frames joined by ";", a space, and nanoseconds. */
#include <inttypes.h>

#include "analysis/summary.h"
#include "export.h"
#include "util/util.h"

int export_folded(const struct export *e)
{
	g_autoptr(GArray) ends = g_array_new(FALSE, TRUE, sizeof(size_t));
	struct summary *summary = summary_new(e->rec, NULL, true, progress_profiles);
	const struct tree_node *node = summary->first_program;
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
	summary_free(summary);
	return 0;
}
