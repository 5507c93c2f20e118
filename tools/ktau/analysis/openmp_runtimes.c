// SPDX-License-Identifier: MIT
/* The OpenMP runtimes of a recording, and why some were not measured. */
#include <string.h>

#include "openmp.h"
#include "util/text.h"

static const struct {
	const char *word, *explanation;
} uses[OMP_NR_USES] = {
	[OMP_USE_OMPT] = { "ompt" },
	[OMP_USE_WRAPPED] = { "wrapped" },
	[OMP_USE_OTHER_TOOL] = {
		"other_tool",
		"takes only one tool, and the program has its own: linked, preloaded, in OMP_TOOL_LIBRARIES, or ThreadSanitizer's",
	},
	[OMP_USE_DISABLED] = { "disabled", "takes no tool with this OMP_TOOL. Unset that variable" },
	[OMP_USE_NO_OMPT] = {
		"no_ompt", "needs OMPT, which this KTAU lacks. Build KTAU where omp-tools.h is installed",
	},
	[OMP_USE_BYPASSED] = {
		"bypassed", "calls its runtime directly, as it does when it is loaded with RTLD_DEEPBIND",
	},
};

static void add(GArray *all, struct rd_recording *rec, const struct rd_blob *blob)
{
	size_t size = 0;
	g_autofree struct omp_runtime_note *note = rd_blob_load(rec, blob, &size);
	struct openmp_runtime fresh = { .nr_processes = 1 };

	if (!note || size < sizeof(*note) || note->use >= OMP_NR_USES)
		return;
	note->library[sizeof(note->library) - 1] = '\0';
	fresh.library = rd_intern(rec, note->library);
	fresh.use = note->use;
	for (unsigned int i = 0; i < all->len; i++) {
		struct openmp_runtime *known = &g_array_index(all, struct openmp_runtime, i);

		if (known->library == fresh.library && known->use == fresh.use) {
			known->nr_processes++;
			return;
		}
	}
	g_array_append_val(all, fresh);
}

GArray *openmp_find_runtimes(struct rd_recording *rec)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct openmp_runtime));
	const struct rd_process *process;
	const struct rd_blob *blob;

	rd_for_each(process, rec->processes) {
		rd_each_blob(blob, process, OMP_BLOB_RUNTIME)
			add(all, rec, blob);
	}
	return all;
}

const char *openmp_use_word(enum omp_use use)
{
	return uses[use].word;
}

char *openmp_describe_unseen(const struct openmp_runtime *runtime)
{
	if (!uses[runtime->use].explanation)
		return NULL;
	return g_strdup_printf("OpenMP ran unwrapped in %u process%s, because %s %s.",
			       runtime->nr_processes, runtime->nr_processes == 1 ? "" : "es",
			       runtime->library, uses[runtime->use].explanation);
}
