// SPDX-License-Identifier: GPL-2.0
/* The names of what threads wait for, as a user would give them. All of this may sleep. */

#include <linux/cgroup.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/net.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/un.h>
#include <net/sock.h>

#include "cover.h"

/* A copy of at most @size bytes that counts against the quota, or NULL. The end of a path says most. */
const char *ktau_text_copy(struct ktau_watch *watch, const char *text, size_t size)
{
	size_t length = strlen(text), bytes = min(length + 1, size);
	char *copy;

	if (ktau_quota_charge(watch, bytes))
		return NULL;
	copy = kmemdup(text + length + 1 - bytes, bytes, KTAU_GFP);
	if (!copy)
		ktau_quota_refund(watch, bytes);
	else if (length >= size)
		memset(copy, '.', 3);
	return copy;
}

void ktau_text_free(struct ktau_watch *watch, const char *text)
{
	if (text)
		ktau_quota_refund(watch, strlen(text) + 1);
	kfree(text);
}

/* The functions below have PATH_MAX bytes at @buf, and return a text within them or NULL. */

char *ktau_file_path(struct file *file, char *buf)
{
	char *path = d_path(ktau_file_user_path(file), buf, PATH_MAX);

	return IS_ERR(path) ? NULL : path;
}

static char *ktau_address_name(const struct sockaddr_storage *address, int length, char *buf)
{
	const struct sockaddr_un *local = (const void *)address;
	int bytes = length - offsetof(struct sockaddr_un, sun_path);

	if (length <= 0)
		return NULL;
	if (address->ss_family == AF_INET || address->ss_family == AF_INET6)
		snprintf(buf, PATH_MAX, "%pISpc", address);
	else if (address->ss_family != AF_UNIX || bytes <= 0)
		return NULL;
	else if (local->sun_path[0])
		snprintf(buf, PATH_MAX, "%.*s", bytes, local->sun_path);
	else
		snprintf(buf, PATH_MAX, "@%.*s", bytes - 1, local->sun_path + 1);
	return buf;
}

/* Its peer, or without one its own address. */
static char *ktau_socket_name(struct socket *sock, char *buf)
{
	struct sockaddr_storage address = {};

	return ktau_address_name(&address, kernel_getpeername(sock, (void *)&address), buf) ?:
	       ktau_address_name(&address, kernel_getsockname(sock, (void *)&address), buf);
}

static struct file *ktau_file_get(struct task_struct *task, int fd)
{
	struct file *file = NULL;

	task_lock(task);
	if (task->files) {
		spin_lock(&task->files->file_lock);
		file = files_lookup_fd_raw(task->files, fd);
		if (file)
			get_file(file);
		spin_unlock(&task->files->file_lock);
	}
	task_unlock(task);
	return file;
}

/* With no @key, whatever @fd is now. */
static char *ktau_fd_name(struct task_struct *task, int fd, u64 key, char *buf)
{
	struct file *file = ktau_file_get(task, fd);
	char *name = NULL;

	if (!file)
		return NULL;
	if (!key || ktau_file_key(file_inode(file)) == key) {
		if (S_ISSOCK(file_inode(file)->i_mode) && !(file->f_mode & FMODE_PATH))
			name = ktau_socket_name(file->private_data, buf);
		name = name ?: ktau_file_path(file, buf);
	}
	fput(file);
	return name;
}

static char *ktau_directory_name(int fd, char *buf)
{
	struct path pwd;
	char *name;

	if (fd != AT_FDCWD)
		return ktau_fd_name(current, fd, 0, buf);
	get_fs_pwd(current->fs, &pwd);
	name = d_path(&pwd, buf, PATH_MAX);
	path_put(&pwd);
	return IS_ERR(name) ? NULL : name;
}

static char *ktau_path_name(const struct ktau_sleep *s, char *buf)
{
	char text[KTAU_PATH_BYTES], *directory = "", *name = text;
	size_t length;
	u64 key;

	rcu_read_lock();
	key = ktau_path_key(s->address, s->fd, text);
	rcu_read_unlock();
	if (key != s->key.object)
		return NULL;
	if (*text != '/')
		directory = ktau_directory_name(s->fd, buf);
	if (!directory)
		return NULL;
	length = strcmp(directory, "/") ? strlen(directory) : 0;
	memmove(buf, directory, length);
	name += str_has_prefix(name, "./");
	snprintf(buf + length, PATH_MAX - length, "%s%s", *text == '/' ? "" : "/", name);
	return buf;
}

static char *ktau_mapping_name(struct task_struct *task, const struct ktau_sleep *s, char *buf)
{
	struct mm_struct *mm = get_task_mm(task);
	struct vm_area_struct *vma;
	char *name = NULL;

	if (!mm)
		return NULL;
	if (!mmap_read_lock_killable(mm)) {
		vma = find_vma(mm, s->address);
		if (vma && vma->vm_file && ktau_inode_key(file_inode(vma->vm_file)) == s->key.object)
			name = ktau_file_path(vma->vm_file, buf);
		mmap_read_unlock(mm);
	}
	mmput(mm);
	return name;
}

/* The innermost cgroup of @task that is at its limit, if one is. */
static char *ktau_memcg_name(const struct ktau_watch *watch, struct task_struct *task, char *buf)
{
#ifdef CONFIG_MEMCG
	struct cgroup_subsys_state *own = task_get_css(task, memory_cgrp_id), *css;
	char *name = NULL;

	for (css = own; css && !name; css = css->parent) {
		struct page_counter *counter = &mem_cgroup_from_css(css)->memory;
		unsigned long limit = min(READ_ONCE(counter->high), READ_ONCE(counter->max));

		if (page_counter_read(counter) >= limit - limit / 4)
			name = ktau_cgroup_name(watch, css->cgroup, buf);
	}
	css_put(own);
	return name;
#else
	return NULL;
#endif
}

/* For ktau_text_free(); NULL if the object has gone, or has been replaced by another. */
const char *ktau_object_name(struct ktau_watch *watch, struct task_struct *task,
			     const struct ktau_sleep *s)
{
	char *buf = kmalloc(PATH_MAX, GFP_KERNEL);
	const char *name = NULL;

	if (!buf)
		return NULL;
	if (s->source == KTAU_SOURCE_FD)
		name = ktau_fd_name(task, s->fd, s->key.object, buf);
	else if (s->source == KTAU_SOURCE_PATH && task == current)
		name = ktau_path_name(s, buf);
	else if (s->source == KTAU_SOURCE_MAPPING)
		name = ktau_mapping_name(task, s, buf);
	else if (s->source == KTAU_SOURCE_MEMCG)
		name = ktau_memcg_name(watch, task, buf);
	if (name)
		name = ktau_text_copy(watch, name, KTAU_OBJECT_BYTES);
	kfree(buf);
	return name;
}
