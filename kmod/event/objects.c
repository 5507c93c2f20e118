// SPDX-License-Identifier: GPL-2.0
/*
 * Keys that tell the objects of sleeps apart. A hook takes no lock and holds no reference,
 * so it cannot name an object. Whoever names it later finds it again, and compares the key.
 */

#include <linux/fdtable.h>
#include <linux/fs_struct.h>
#include <linux/major.h>
#include <linux/stringhash.h>
#include <linux/uaccess.h>
#include <net/sock.h>

#include "event.h"

/* Connections to one peer are one object. Another thread may be closing the socket. */
static noinline u64 ktau_socket_key(struct inode *inode)
{
	const struct sock *sk = READ_ONCE(SOCKET_I(inode)->sk);
	struct sock_common common;
	u64 key;

	if (copy_from_kernel_nofault(&common, sk, offsetof(struct sock_common, skc_cookie)) ||
	    (common.skc_family != AF_INET && common.skc_family != AF_INET6) || !common.skc_dport)
		return ktau_inode_key(inode);
	key = (u64)(__force u32)common.skc_daddr << 16 | (__force u16)common.skc_dport;
#if IS_ENABLED(CONFIG_IPV6)
	if (common.skc_family == AF_INET6)
		key ^= (u64)full_name_hash(NULL, (void *)&common.skc_v6_daddr,
					   sizeof(common.skc_v6_daddr)) << 32;
#endif
	return key;
}

u64 ktau_file_key(struct inode *inode)
{
	return S_ISSOCK(inode->i_mode) ? ktau_socket_key(inode) : ktau_inode_key(inode);
}

/* The result lasts while interrupts stay off. @task is the caller, or cannot run. */
struct inode *ktau_fd_inode(struct task_struct *task, int fd)
{
	struct files_struct *files = task->files;
	struct file *file = files ? files_lookup_fd_raw(files, fd) : NULL;

	return file ? READ_ONCE(file->f_inode) : NULL;
}

static bool ktau_is_terminal(dev_t device)
{
	unsigned int major = MAJOR(device);

	return major == TTY_MAJOR || major == TTYAUX_MAJOR ||
	       major - UNIX98_PTY_MASTER_MAJOR < 2 * UNIX98_PTY_MAJOR_COUNT;
}

/* What a sleep on @inode usually waits for. */
u8 ktau_inode_reason(const struct inode *inode)
{
	switch (inode->i_mode & S_IFMT) {
	case S_IFSOCK:
		return KTAU_WAIT_NETWORK;
	case S_IFIFO:
		return KTAU_WAIT_PIPE;
	case S_IFCHR:
		return ktau_is_terminal(inode->i_rdev) ? KTAU_WAIT_TERMINAL : KTAU_WAIT_OTHER;
	case S_IFREG:
	case S_IFDIR:
	case S_IFBLK:
		/* Newer kernels call an anonymous inode regular. */
		return inode->i_sb->s_magic == ANON_INODE_FS_MAGIC ? KTAU_WAIT_OTHER : KTAU_WAIT_DISK;
	default:
		return KTAU_WAIT_OTHER;
	}
}

/* Copy the caller's path at @address, from the directory @fd, to @text. Returns its key, or 0. */
u64 ktau_path_key(u64 address, int fd, char text[KTAU_PATH_BYTES])
{
	const void *directory = NULL;
	long length;

	pagefault_disable();
	length = strncpy_from_user(text, u64_to_user_ptr(address), KTAU_PATH_BYTES);
	pagefault_enable();
	if (length <= 0 || length == KTAU_PATH_BYTES || !current->fs)
		return 0;
	if (*text != '/')
		directory = fd == AT_FDCWD ? (void *)READ_ONCE(current->fs->pwd.dentry) :
					     ktau_fd_inode(current, fd);
	return full_name_hash(directory, text, length) | 1ULL << 32;
}
