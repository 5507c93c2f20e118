// SPDX-License-Identifier: MIT
/* Telling runtimes apart, and noting in the recording which were measured and which were not. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/hash.h"
#include "gomp.h"
#include "libc/objects.h"

#define MAX_NOTES	32

/* A hash of each note that was made, or 0. */
static uint64_t noted[MAX_NOTES];
static bool ompt_was_offered;

bool library_is_own(const struct dl_phdr_info *object)
{
	return object_holds(object, noted);
}

/* A program may have such a runtime within it. Its other code is still the program's. */
bool library_has_ompt(const struct dl_phdr_info *object)
{
	return *object->dlpi_name && object_symbol(object, "__kmpc_fork_call");
}

static bool is_new(uint64_t hash)
{
	for (size_t i = 0; i < MAX_NOTES; i++) {
		uint64_t old = uatomic_cmpxchg(&noted[i], 0, hash);

		if (!old || old == hash)
			return !old;
	}
	return false;
}

static void note(const struct dl_phdr_info *object, enum omp_use use)
{
	struct omp_runtime_note blob = { .use = use };

	snprintf(blob.library, sizeof(blob.library), "%s",
		 basename(*object->dlpi_name ? object->dlpi_name : program_invocation_name));
	if (!(ktau_status() & KTAU_STATUS_RECORDS) ||
	    !is_new(hash_bytes(0, (const char *)&blob, sizeof(blob)) | 1))
		return;
	ktau_blob(OMP_BLOB_RUNTIME, &blob, sizeof(blob), 0);
	if (use > OMP_USE_WRAPPED)
		ktau_lose("unseen_openmp", 1);
}

void library_note(const void *code, enum omp_use use)
{
	struct dl_phdr_info object;

	if (use != OMP_USE_WRAPPED)
		uatomic_set(&ompt_was_offered, true);
	if (object_at(code, &object))
		note(&object, use);
}

/* What the walk over all objects has found. A note takes locks, so it comes afterwards. */
struct survey {
	bool has_gomp;
	bool has_own_tool;
	struct dl_phdr_info ompt, bypasser;
};

static int find_runtimes(struct dl_phdr_info *object, size_t size, void *data)
{
	struct survey *survey = data;

	if (library_has_ompt(object))
		survey->ompt = *object;
	else if (!library_is_own(object) && object_symbol(object, "ompt_start_tool"))
		survey->has_own_tool = true;
	else if (object_symbol(object, "GOMP_parallel"))
		survey->has_gomp = true;
	return 0;
}

/* A word that is not yet bound points into its own object. */
static void check_binding(const struct dl_phdr_info *object, uint64_t *word, void *data)
{
	struct dl_phdr_info target;

	if (object_at((const void *)*word, &target) && gomp_is_runtime(&target) &&
	    !library_has_ompt(&target))
		((struct survey *)data)->bypasser = *object;
}

static int find_bypasser(struct dl_phdr_info *object, size_t size, void *survey)
{
	object_visit_uses(object, "GOMP_parallel", check_binding, survey);
	return 0;
}

/* A runtime that does not ask for KTAU says nothing, so this is found out at the end. */
static __attribute__((destructor)) void note_unseen(void)
{
	const char *setting = getenv("OMP_TOOL");
	struct survey survey = {};

	if (!(ktau_status() & KTAU_STATUS_RECORDS))
		return;
	ktau_own_begin();
	dl_iterate_phdr(find_runtimes, &survey);
	if (survey.has_gomp)
		dl_iterate_phdr(find_bypasser, &survey);
	if (survey.bypasser.dlpi_name)
		note(&survey.bypasser, OMP_USE_BYPASSED);
	if (survey.ompt.dlpi_name && !uatomic_read(&ompt_was_offered)) {
		if (setting && *setting && strcasecmp(setting, "enabled"))
			note(&survey.ompt, OMP_USE_DISABLED);
		else if (survey.has_own_tool)
			note(&survey.ompt, OMP_USE_OTHER_TOOL);
	}
	ktau_own_end();
}
