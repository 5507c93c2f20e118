// SPDX-License-Identifier: GPL-2.0
/*
 * Why a task sleeps, and on what, from what is cheap to know as it leaves the CPU: its site,
 * its flags, its system call and the arguments of that. Interrupts are off.
 */

#include <linux/cgroup.h>
#include <linux/futex.h>
#include <linux/threads.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>

#include "event.h"
#include "probe/probes.h"

/* What the arguments of a system call say about its sleeps. */
enum ktau_call_kind {
	KTAU_CALL_OTHER,
	KTAU_CALL_FD,		/* the first is a descriptor */
	KTAU_CALL_FDS_0_1,	/* it copies between the descriptors in these places */
	KTAU_CALL_FDS_0_2,
	KTAU_CALL_ACCEPT,
	KTAU_CALL_FILE_LOCK,
	KTAU_CALL_PATH,		/* the first is a path */
	KTAU_CALL_PATH_AT,	/* the first is a directory, and the second a path */
	KTAU_CALL_FUTEX,
	KTAU_CALL_SELECT,	/* the first counts descriptors */
	KTAU_CALL_POLL,		/* the second does */
	KTAU_CALL_PLAIN,	/* plus an enum ktau_wait_reason */
};

struct ktau_call_names {
	u8 kind;
	const char *names;
};

static const struct ktau_call_names ktau_call_names[] __initconst = {
	{ KTAU_CALL_FD, " read write readv writev pread64 pwrite64 preadv pwritev preadv2 " },
	{ KTAU_CALL_FD, " pwritev2 recv recvfrom recvmsg recvmmsg send sendto sendmsg sendmmsg " },
	{ KTAU_CALL_FD, " connect shutdown fsync fdatasync sync_file_range syncfs ftruncate " },
	{ KTAU_CALL_FD, " fallocate readahead fadvise64 getdents getdents64 fstat fchmod fchown " },
	{ KTAU_CALL_FD, " lseek ioctl vmsplice " },
	{ KTAU_CALL_FDS_0_1, " sendfile sendfile64 tee " },
	{ KTAU_CALL_FDS_0_2, " splice copy_file_range " },
	{ KTAU_CALL_ACCEPT, " accept accept4 " },
	{ KTAU_CALL_FILE_LOCK, " flock fcntl fcntl64 " },
	{ KTAU_CALL_PATH, " open creat stat lstat access readlink unlink rename mkdir rmdir " },
	{ KTAU_CALL_PATH, " link truncate chmod chown chdir statfs getxattr lgetxattr " },
	{ KTAU_CALL_PATH_AT, " openat openat2 newfstatat statx faccessat faccessat2 readlinkat " },
	{ KTAU_CALL_PATH_AT, " unlinkat renameat renameat2 mkdirat mknodat linkat fchmodat " },
	{ KTAU_CALL_PATH_AT, " fchownat utimensat " },
	{ KTAU_CALL_FUTEX, " futex futex_time64 " },
	{ KTAU_CALL_SELECT, " select pselect6 _newselect pselect6_time64 " },
	{ KTAU_CALL_POLL, " poll ppoll ppoll_time64 " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_DISK, " sync msync io_getevents io_pgetevents io_submit " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_DISK, " execve execveat " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_PIPE, " msgrcv msgsnd mq_timedreceive mq_timedsend " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_LOCK, " semop semtimedop " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_CONDITION, " futex_wait futex_waitv " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_CHILD, " wait4 waitid waitpid vfork clone clone3 " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_SLEEP, " nanosleep clock_nanosleep clock_nanosleep_time64 " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_SLEEP, " pause restart_syscall " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_POLL, " epoll_wait epoll_pwait epoll_pwait2 " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_POLL, " io_uring_enter rt_sigsuspend rt_sigtimedwait " },
	{ KTAU_CALL_PLAIN + KTAU_WAIT_POLL, " worker " },
};

/* By event; set at load. */
static u8 ktau_call_kinds[1024] __read_mostly;

#define KTAU_IDLE_REASONS (BIT(KTAU_WAIT_POLL) | BIT(KTAU_WAIT_SLEEP) | BIT(KTAU_WAIT_CONDITION) | \
			   BIT(KTAU_WAIT_CHILD) | BIT(KTAU_WAIT_TERMINAL))

/* The values that the locks, conditions and joins of the usual libraries sleep on. */
static u8 ktau_futex_reason(u32 op, u32 value)
{
	switch (op & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		break;
	case FUTEX_WAIT_REQUEUE_PI:
		return KTAU_WAIT_CONDITION;
	default:
		return KTAU_WAIT_LOCK;
	}
	if (value == 2 || value == 3 || (value & FUTEX_WAITERS && value != U32_MAX))
		return KTAU_WAIT_LOCK;
	/* The locks of libgomp sleep on -1. So does a parked thread of Rust, but with a bitset. */
	if (value == U32_MAX && (op & FUTEX_CMD_MASK) == FUTEX_WAIT)
		return KTAU_WAIT_LOCK;
	/* A join sleeps on the thread's id. */
	return !(op & FUTEX_PRIVATE_FLAG) && value > 3 && value <= PID_MAX_LIMIT ? KTAU_WAIT_CHILD :
										   KTAU_WAIT_CONDITION;
}

static u8 ktau_sleep_on_fd(struct task_struct *task, struct ktau_sleep *s, int fd)
{
	struct inode *inode = ktau_fd_inode(task, fd);

	if (!inode)
		return KTAU_WAIT_OTHER;
	s->source = KTAU_SOURCE_FD;
	s->fd = fd;
	s->key.object = ktau_file_key(inode);
	return ktau_inode_reason(inode);
}

/* @hint is the reason that the site or the flags give. Without one, a socket is the likelier. */
static noinline u8 ktau_sleep_on_either(struct task_struct *task, struct ktau_sleep *s, int first,
					int second, u8 hint)
{
	struct inode *inode = ktau_fd_inode(task, second);

	return ktau_sleep_on_fd(task, s, inode && ktau_inode_reason(inode) ==
					 (hint ?: KTAU_WAIT_NETWORK) ? second : first);
}

/* A program reads many files from one place, and has many places that read one. */
static noinline u8 ktau_sleep_on_path(struct task_struct *task, struct ktau_sleep *s, int fd, u64 path)
{
	char text[KTAU_PATH_BYTES];

	*text = '/';
	s->key.stack = 0;
	s->key.object = task == current ? ktau_path_key(path, fd, text) : 0;
	s->source = KTAU_SOURCE_PATH;
	s->fd = fd;
	s->address = path;
	/* An empty path means the descriptor itself. */
	if (!s->key.object && fd != AT_FDCWD && !*text)
		ktau_sleep_on_fd(task, s, fd);
	return KTAU_WAIT_DISK;
}

/* Many clients wait for their peer by a poll() of its one descriptor. */
static noinline void ktau_sleep_on_polled(struct task_struct *task, struct ktau_sleep *s, u64 address)
{
	int fd;

	if (task == current && !copy_from_user_nofault(&fd, u64_to_user_ptr(address), sizeof(fd)))
		ktau_sleep_on_fd(task, s, fd);
}

static u8 ktau_sleep_in_fault(const struct ktau_task *t, struct ktau_sleep *s)
{
	s->key.stack = 0;
	s->key.object = t->fault_object;
	s->source = KTAU_SOURCE_MAPPING;
	s->address = t->fault_address;
	if (t->fault_object)
		return KTAU_WAIT_DISK;
	return t->task->in_iowait ? KTAU_WAIT_MEMORY : KTAU_WAIT_OTHER;
}

/* Find the object, and return the reason that the call suggests. */
static u8 ktau_sleep_in_call(struct task_struct *task, struct ktau_sleep *s, u8 hint)
{
	u8 kind = ktau_call_kinds[s->key.call];
	unsigned long args[6];

	if (kind >= KTAU_CALL_PLAIN)
		return kind - KTAU_CALL_PLAIN;
	syscall_get_arguments(task, task_pt_regs(task), args);
	switch (kind) {
	case KTAU_CALL_FD:
		return ktau_sleep_on_fd(task, s, args[0]);
	case KTAU_CALL_FDS_0_1:
		return ktau_sleep_on_either(task, s, args[0], args[1], hint);
	case KTAU_CALL_FDS_0_2:
		return ktau_sleep_on_either(task, s, args[0], args[2], hint);
	case KTAU_CALL_ACCEPT:
		ktau_sleep_on_fd(task, s, args[0]);
		s->key.flags = KTAU_WAIT_IDLE;
		return KTAU_WAIT_NETWORK;
	case KTAU_CALL_FILE_LOCK:
		ktau_sleep_on_fd(task, s, args[0]);
		return KTAU_WAIT_LOCK;
	case KTAU_CALL_PATH:
		return ktau_sleep_on_path(task, s, AT_FDCWD, args[0]);
	case KTAU_CALL_PATH_AT:
		return ktau_sleep_on_path(task, s, args[0], args[1]);
	case KTAU_CALL_FUTEX:
		s->key.object = args[0];
		s->key.flags = KTAU_WAIT_FUTEX;
		return ktau_futex_reason(args[1], args[2]);
	case KTAU_CALL_SELECT:
		return (int)args[0] ? KTAU_WAIT_POLL : KTAU_WAIT_SLEEP;
	case KTAU_CALL_POLL:
		if ((int)args[1] == 1)
			ktau_sleep_on_polled(task, s, args[0]);
		return (int)args[1] ? KTAU_WAIT_POLL : KTAU_WAIT_SLEEP;
	default:
		return KTAU_WAIT_OTHER;
	}
}

/* What the site, which says @reason, and the task's state tell, whatever its call is. */
static u8 ktau_sleep_hint(struct task_struct *task, const struct ktau_account *a, u8 reason)
{
	if (unlikely(ktau_task_in_memstall(task) ||
		     ktau_account_is_in(a, ktau_extra_cell(a, KTAU_EXTRA_RECLAIM))))
		return KTAU_WAIT_MEMORY;
	return reason ?: task->in_iowait ? KTAU_WAIT_DISK : KTAU_WAIT_OTHER;
}

/* The reason is the state's and not the call's. A shortage of memory has a cgroup as its object. */
static void ktau_sleep_overrule(struct task_struct *task, struct ktau_sleep *s, u8 reason)
{
	/* A futex with priority inheritance sleeps on a lock of the kernel. */
	if (s->key.flags & KTAU_WAIT_FUTEX && reason == KTAU_WAIT_KERNEL_LOCK &&
	    s->key.reason == KTAU_WAIT_LOCK && task->pi_blocked_on)
		return;
	if (s->key.flags & KTAU_WAIT_FUTEX || reason == KTAU_WAIT_STOPPED)
		s->key.object = 0;
	s->key.flags = 0;
	s->key.reason = reason;
	if (reason == KTAU_WAIT_MEMORY) {
		s->source = KTAU_SOURCE_MEMCG;
		s->key.object = (unsigned long)rcu_access_pointer(task->cgroups);
	}
}

/* Fill in the open sleep of @a, before its frame is pushed. @slot is as for ktau_site_find(). */
void ktau_sleep_identify(const struct ktau_task *t, struct ktau_account *a, unsigned long *slot)
{
	struct ktau_sleep *s = &a->waits->open;
	struct task_struct *task = t->task;
	struct pt_regs *regs = task_pt_regs(task);
	u8 hint;

	s->key.words[0] = 0;
	s->key.words[1] = 0;
	s->source = KTAU_SOURCE_NONE;
	s->key.stack = hash_32(instruction_pointer(regs) + (user_stack_pointer(regs) << 12), 16);
	s->key.site = ktau_site_find(task, slot, &hint);
	s->key.call = ktau_account_outer_event(a);
	hint = ktau_sleep_hint(task, a, hint);

	if (unlikely(ktau_account_is_in(a, KTAU_EV_FAULT)))
		s->key.reason = ktau_sleep_in_fault(t, s);
	else
		s->key.reason = ktau_sleep_in_call(task, s, hint);
	/* A page from swap is read as any other is. */
	if (unlikely(s->key.reason == KTAU_WAIT_MEMORY))
		hint = KTAU_WAIT_MEMORY;
	if (hint && (hint != s->key.reason || hint == KTAU_WAIT_MEMORY))
		ktau_sleep_overrule(task, s, hint);
	if (KTAU_IDLE_REASONS & BIT(s->key.reason))
		s->key.flags |= KTAU_WAIT_IDLE;
}

int __init ktau_sleep_init(void)
{
	char word[40];
	size_t i;
	u32 id;

	if (ktau_nr_fixed > ARRAY_SIZE(ktau_call_kinds))
		return -E2BIG;
	for (id = KTAU_EV_FIRST_SYSCALL; id < ktau_nr_fixed; id++) {
		const char *name = ktau_fixed_name(id);

		snprintf(word, sizeof(word), " %s ", name + str_has_prefix(name, "sys_"));
		for (i = 0; i < ARRAY_SIZE(ktau_call_names); i++)
			if (strstr(ktau_call_names[i].names, word))
				ktau_call_kinds[id] = ktau_call_names[i].kind;
	}
	return 0;
}
