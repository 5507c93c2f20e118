/* SPDX-License-Identifier: MIT */
/*
 * The environment of a program that this one starts. It loses KTAU's preloaded libraries where they
 * would harm it, and the recording notes each program that runs without them.
 */
#ifndef KTAU_TRACER_CHILD_H
#define KTAU_TRACER_CHILD_H

#include <stdbool.h>
#include <stddef.h>

struct child_program {
	int dir;
	const char *path;	/* relative to @dir, or empty for @dir itself */
	bool search;		/* in PATH, if it has no slash */
};

/* Note whether this process has KTAU's libraries preloaded. Call it before main(), in own work. */
void ktau_child_init(void);
bool ktau_is_preloaded(void);

/* How many pointers ktau_child_environment() needs as its @room. */
size_t ktau_child_room(char *const envp[]);

/* Returns @envp, or a changed copy in @room, which has @size pointers. */
char *const *ktau_child_environment(struct child_program program, char *const envp[], char **room,
				    size_t size);

/* libc is about to start /bin/sh with this process's own environment, so change that. */
void ktau_child_shell(void);

#endif /* KTAU_TRACER_CHILD_H */
