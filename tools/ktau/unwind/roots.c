// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "roots.h"

/* The collector's other work comes first. */
#define SPARE_FDS	32

static bool identify(uint32_t pid, struct root_id *id)
{
	struct stat root, mounts;
	char path[40];

	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	if (stat(path, &root))
		return false;
	snprintf(path, sizeof(path), "/proc/%u/ns/mnt", pid);
	if (stat(path, &mounts))
		return false;
	*id = (struct root_id){ root.st_dev, root.st_ino, mounts.st_ino };
	return true;
}

static void root_clear(struct root *root)
{
	if (root->pid && root->fd >= 0)
		close(root->fd);
	g_free(root->path);
	*root = (struct root){};
}

/*
 * A descriptor would make an umount() of the root fail. So it is kept only for a root that has no
 * path here, such as a container's, which goes away with its mount namespace.
 */
static void find_path(struct root *root)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/root", root->pid);
	g_autofree char *path = g_file_read_link(link, NULL);
	struct stat file;

	if (path && !stat(path, &file) && file.st_dev == root->id.device &&
	    file.st_ino == root->id.inode) {
		root->path = g_steal_pointer(&path);
		return;
	}
	root->fd = open(link, O_PATH | O_CLOEXEC);
	if (root->fd >= 0 && root->fd >= sysconf(_SC_OPEN_MAX) - SPARE_FDS) {
		close(root->fd);
		root->fd = -1;
	}
	if (root->fd >= 0)
		root->path = g_strdup_printf("/proc/%d/fd/%d", getpid(), root->fd);
}

bool roots_note(struct roots *roots, uint32_t pid)
{
	struct root *slot = NULL;
	struct root_id id;

	if (!identify(pid, &id))
		return false;
	if (!roots->own.inode)
		identify(getpid(), &roots->own);
	if (!memcmp(&id, &roots->own, sizeof(id)))
		return true;

	for (struct root *root = roots->known; root < roots->known + MAX_ROOTS; root++) {
		if (root->pid && !memcmp(&id, &root->id, sizeof(id))) {
			root->pid = root->pid_ended ? pid : root->pid;
			root->pid_ended = false;
			return true;
		}
		slot = root->pid ? slot : root;
	}
	slot = slot ?: &roots->known[roots->next++ % MAX_ROOTS];
	root_clear(slot);
	*slot = (struct root){ .id = id, .pid = pid, .fd = -1 };
	find_path(slot);
	return true;
}

void roots_note_end(struct roots *roots, uint32_t pid)
{
	for (struct root *root = roots->known; root < roots->known + MAX_ROOTS; root++)
		root->pid_ended |= root->pid && root->pid == pid;
}

void roots_list(const struct roots *roots, GByteArray *paths)
{
	char link[40];

	for (const struct root *root = roots->known; root < roots->known + MAX_ROOTS; root++) {
		if (root->pid && !root->pid_ended)
			g_byte_array_append(paths, (void *)link,
					    snprintf(link, sizeof(link), "/proc/%u/root", root->pid) + 1);
		if (root->path)
			g_byte_array_append(paths, (void *)root->path, strlen(root->path) + 1);
	}
}

void roots_release(struct roots *roots)
{
	for (struct root *root = roots->known; root < roots->known + MAX_ROOTS; root++) {
		if (root->pid_ended && root->fd >= 0)
			root_clear(root);
	}
}

void roots_clear(struct roots *roots)
{
	for (struct root *root = roots->known; root < roots->known + MAX_ROOTS; root++)
		root_clear(root);
}
