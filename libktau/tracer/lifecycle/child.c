// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/seccomp.h"
#include "base/sys.h"
#include "settings/preload.h"
#include "tracer/lifecycle/child.h"
#include "tracer/lifecycle/sandbox.h"
#include "tracer/memory.h"
#include "tracer/recorder.h"

#define PRELOAD		"LD_PRELOAD="
#define FILTERS		KTAU_FILTERS_VARIABLE "="
#define DEFAULT_PATH	"/bin:/usr/bin"

/* Why a child lacks the libraries if its environment does. It is 0 unless this process has them. */
static enum rec_program_reason reason_if_missing;

void ktau_child_init(void)
{
	if (!ktau_preload_has_ours(getenv("LD_PRELOAD")))
		return;
	reason_if_missing = REC_PROGRAM_ENVIRONMENT;
	ktau_preload_init();
}

bool ktau_is_preloaded(void)
{
	return uatomic_read(&reason_if_missing);
}

static size_t count_entries(char *const envp[])
{
	size_t count = 0;

	while (envp && envp[count])
		count++;
	return count;
}

/* The place of the last entry that starts with @prefix, which is the one that the loader obeys. */
static char *const *find_entry(char *const envp[], const char *prefix)
{
	char *const *found = NULL;

	for (; envp && *envp; envp++) {
		if (!strncmp(*envp, prefix, strlen(prefix)))
			found = envp;
	}
	return found;
}

static const char *preload_list(char *const envp[])
{
	char *const *entry = find_entry(envp, PRELOAD);

	return entry ? *entry + strlen(PRELOAD) : "";
}

static enum rec_program_reason judge_file(int dir, const char *path, char *const envp[])
{
	const char *list = preload_list(envp);

	if (!ktau_preload_has_ours(list))
		return uatomic_read(&reason_if_missing);
	if (!ktau_sandbox_lets_exec_record())
		return REC_PROGRAM_SECCOMP;
	if (!ktau_preload_is_readable(list))
		return REC_PROGRAM_NO_LIBRARY;
	return ktau_program_inspect(dir, path) ?:
	       find_entry(envp, "KTAU_RUN=") ? REC_PROGRAM_WRAPPED : uatomic_read(&reason_if_missing);
}

/* The next three return -ENOENT, or an enum rec_program_reason. */
static int judge_path(int dir, const char *path, char *const envp[])
{
	return ktau_program_is_absent(dir, path) ? -ENOENT : (int)judge_file(dir, path, envp);
}

static int judge_in(const char *directory, int length, const char *name, char *const envp[])
{
	char path[length + strlen(name) + 2];

	sprintf(path, "%.*s%s%s", length, directory, length ? "/" : "", name);
	return judge_path(AT_FDCWD, path, envp);
}

static int judge(struct child_program program, char *const envp[])
{
	const char *directory = getenv("PATH") ?: DEFAULT_PATH;
	char link[32];

	if (!*program.path) {
		sprintf(link, "/proc/self/fd/%d", program.dir);
		return judge_file(AT_FDCWD, link, envp);
	}
	if (!program.search || strchr(program.path, '/'))
		return judge_path(program.dir, program.path, envp);
	if (strlen(program.path) > NAME_MAX)
		return -ENOENT;
	for (;; directory++) {
		size_t length = strcspn(directory, ":");
		int reason = length < PATH_MAX ? judge_in(directory, length, program.path, envp) :
						 -ENOENT;

		directory += length;
		if (reason >= 0 || !*directory)
			return reason;
	}
}

/* Find whether @program will run unwrapped, and note that in the recording. */
static enum rec_program_reason examine(struct child_program program, char *const envp[])
{
	const char *list = preload_list(envp);
	struct rec_program note;
	struct work work;
	int reason;

	if (!program.path || !(ktau_is_preloaded() || ktau_preload_has_ours(list)))
		return REC_PROGRAM_WRAPPED;
	ktau_work_begin(&work);
	reason = judge(program, envp);
	ktau_work_end(&work);
	if (reason <= 0)
		return REC_PROGRAM_WRAPPED;
	note = ktau_preload_note(list, *program.path ? program.path : "(a descriptor)", reason);
	ktau_blob(REC_BLOB_PROGRAM, &note, sizeof(note), 0);
	return reason;
}

/* A program that is not told of the filters finds that it has unknown ones, and records nothing. */
static void pass_filters_on(char **envp)
{
	char **place = (char **)find_entry(envp, FILTERS);

	if (place && ktau_filters_entry() && ktau_sandbox_lets_exec_record())
		uatomic_set(place, (char *)ktau_filters_entry());
}

static bool may_change(char *const envp[])
{
	return ktau_filters_entry() || ktau_preload_has_ours(preload_list(envp));
}

size_t ktau_child_room(char *const envp[])
{
	if (!may_change(envp))
		return 1;
	return count_entries(envp) + 2 + (sizeof(PRELOAD) + strlen(preload_list(envp))) / sizeof(*envp);
}

char *const *ktau_child_environment(struct child_program program, char *const envp[], char **room,
				    size_t size)
{
	enum rec_program_reason reason;
	size_t count = count_entries(envp);
	char *preload, **place;

	if (ktau_self.working)
		return envp;
	reason = examine(program, envp);
	if (!envp || !may_change(envp) || size < ktau_child_room(envp))
		return envp;

	memcpy(room, envp, (count + 1) * sizeof(*room));
	pass_filters_on(room);
	preload = (char *)(room + count + 1);
	place = (char **)find_entry(room, PRELOAD);
	if (!place || !ktau_preload_strip(stpcpy(preload, PRELOAD), preload_list(envp), reason))
		return room;
	if (preload[strlen(PRELOAD)])
		*place = preload;
	else
		memmove(place, place + 1, (room + count - place) * sizeof(*room));
	return room;
}

/* The change is for good: another thread may be starting a shell at any time. */
static void strip_own_environment(char **place, enum rec_program_reason reason)
{
	char list[strlen(*place) + 1], *entry;
	struct work work;

	if (!ktau_preload_strip(list, *place + strlen(PRELOAD), reason))
		return;
	ktau_work_begin(&work);
	entry = *list ? ktau_alloc_pages(sizeof(list), MADV_NORMAL) : NULL;
	ktau_work_end(&work);
	if (entry)
		strcpy(stpcpy(entry, PRELOAD), list);
	uatomic_set(place, entry ?: PRELOAD);
	uatomic_set(&reason_if_missing, reason);
}

void ktau_child_shell(void)
{
	const struct child_program shell = { .dir = AT_FDCWD, .path = "/bin/sh" };
	char **place = (char **)find_entry(environ, PRELOAD);
	enum rec_program_reason reason = examine(shell, environ);

	pass_filters_on(environ);
	if (place)
		strip_own_environment(place, reason);
}
