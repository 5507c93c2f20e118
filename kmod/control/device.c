// SPDX-License-Identifier: GPL-2.0

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "control.h"
#include "probe/engine.h"
#include "watch/cover.h"

/* @watch is set once, under @mutex and after @owner. */
struct ktau_file {
	struct mutex mutex;
	struct ktau_watch *watch;
	bool owner;
};

union ktau_request {
	u32 size;
	struct ktau_info info;
	struct ktau_events events;
	struct ktau_create create;
	struct ktau_join join;
	struct ktau_watch_info watch;
	struct ktau_target target;
	struct ktau_snapshot snapshot;
	struct ktau_cgroup cgroup;
};

enum ktau_need {
	KTAU_NEED_NOTHING,
	KTAU_NEED_WATCH,
	KTAU_NEED_OWNER,
};

struct ktau_command {
	int (*run)(struct ktau_file *f, union ktau_request *req);
	u32 size;
	u32 first_size;		/* as first published */
	enum ktau_need need;
	bool answers;		/* the request is copied back, even after a failure */
};

static struct ktau_watch *ktau_file_watch(struct ktau_file *f)
{
	/* Pairs with the release in ktau_file_bind(). */
	return smp_load_acquire(&f->watch);
}

static int ktau_file_check(struct ktau_file *f, enum ktau_need need)
{
	if (need >= KTAU_NEED_WATCH && !ktau_file_watch(f))
		return -ENXIO;
	return need == KTAU_NEED_OWNER && !f->owner ? -EPERM : 0;
}

static int ktau_file_bind(struct ktau_file *f, struct ktau_create *create, u64 id)
{
	struct ktau_watch *watch = ERR_PTR(-EEXIST);
	bool owner = true;

	if (mutex_lock_killable(&f->mutex))
		return -EINTR;
	if (!f->watch)
		watch = create ? ktau_watch_create(create) : ktau_watch_join(id, &owner);
	if (!IS_ERR(watch)) {
		f->owner = owner;
		/* Pairs with the acquire in ktau_file_watch(). */
		smp_store_release(&f->watch, watch);
	}
	mutex_unlock(&f->mutex);
	return PTR_ERR_OR_ZERO(watch);
}

static int ktau_ioctl_info(struct ktau_file *f, union ktau_request *req)
{
	req->info = (struct ktau_info){
		.size = req->size,
		.abi = KTAU_ABI_VERSION,
		.engine = ktau_engine->kind,
		.flags = (ktau_access_privileged() ? KTAU_INFO_PRIVILEGED : 0) |
			 (ktau_access_locked_down() ? KTAU_INFO_LOCKDOWN : 0),
		.nr_fixed = ktau_nr_fixed,
		.max_functions = ktau_engine->max_functions,
		.max_watches = ktau_quota_max_watches(),
		.clock_kind = ktau_clock_best_kind(),
		.max_bytes = ktau_quota_max_bytes(),
	};
	return 0;
}

static int ktau_ioctl_events(struct ktau_file *f, union ktau_request *req)
{
	return ktau_query(ktau_file_watch(f), &req->events);
}

static int ktau_ioctl_create(struct ktau_file *f, union ktau_request *req)
{
	req->create.refused = ~0U;
	return ktau_file_bind(f, &req->create, 0);
}

static int ktau_ioctl_join(struct ktau_file *f, union ktau_request *req)
{
	return req->join.flags ? -EINVAL : ktau_file_bind(f, NULL, req->join.watch);
}

static int ktau_ioctl_watch(struct ktau_file *f, union ktau_request *req)
{
	ktau_watch_describe(f->watch, &req->watch);
	return 0;
}

static int ktau_ioctl_attach(struct ktau_file *f, union ktau_request *req)
{
	return ktau_attach(f->watch, &req->target);
}

static int ktau_ioctl_detach(struct ktau_file *f, union ktau_request *req)
{
	return ktau_detach(f->watch, &req->target);
}

static int ktau_ioctl_snapshot(struct ktau_file *f, union ktau_request *req)
{
	return ktau_snapshot_read(f->watch, &req->snapshot);
}

static int ktau_ioctl_cgroup(struct ktau_file *f, union ktau_request *req)
{
	return ktau_subtree_attach(f->watch, &req->cgroup);
}

#define GROWN(name, run, type, first_size, need, answers) \
	[KTAU_IOC_##name - KTAU_IOC_INFO] = { run, sizeof(struct type), first_size, KTAU_NEED_##need, answers }
#define COMMAND(name, run, type, need, answers) GROWN(name, run, type, sizeof(struct type), need, answers)

static const struct ktau_command ktau_commands[] = {
	COMMAND(INFO, ktau_ioctl_info, ktau_info, NOTHING, true),
	COMMAND(EVENTS, ktau_ioctl_events, ktau_events, NOTHING, true),
	GROWN(CREATE, ktau_ioctl_create, ktau_create, offsetof(struct ktau_create, sample_hz),
	      NOTHING, true),
	COMMAND(JOIN, ktau_ioctl_join, ktau_join, NOTHING, false),
	COMMAND(WATCH, ktau_ioctl_watch, ktau_watch_info, WATCH, true),
	COMMAND(ATTACH, ktau_ioctl_attach, ktau_target, OWNER, false),
	COMMAND(DETACH, ktau_ioctl_detach, ktau_target, OWNER, false),
	GROWN(SNAPSHOT, ktau_ioctl_snapshot, ktau_snapshot, offsetof(struct ktau_snapshot, flags),
	      OWNER, true),
	COMMAND(CGROUP, ktau_ioctl_cgroup, ktau_cgroup, OWNER, false),
};

static int ktau_request_get(union ktau_request *req, const struct ktau_command *command,
			    u32 __user *arg)
{
	u32 size;
	int err;

	if (get_user(size, arg))
		return -EFAULT;
	if (size < command->first_size)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(req, command->size, arg, size);
	req->size = size;

	/* If the answer has nowhere to go, fail before anything is done. */
	if (!err && command->answers && copy_to_user(arg, req, min(size, command->size)))
		return -EFAULT;
	return err;
}

static long ktau_device_ioctl(struct file *file, unsigned int nr, unsigned long arg)
{
	struct ktau_file *f = file->private_data;
	u32 __user *user = (u32 __user *)arg;
	const struct ktau_command *command;
	union ktau_request req;
	int err;

	nr -= KTAU_IOC_INFO;
	if (nr >= ARRAY_SIZE(ktau_commands))
		return -ENOTTY;
	command = &ktau_commands[array_index_nospec(nr, ARRAY_SIZE(ktau_commands))];
	err = ktau_request_get(&req, command, user) ?: ktau_file_check(f, command->need);
	if (err)
		return err;
	err = command->run(f, &req);
	if (command->answers && copy_to_user(user, &req, min(req.size, command->size)))
		return -EFAULT;
	return err;
}

static int ktau_device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ktau_file *f = file->private_data;

	return ktau_file_check(f, KTAU_NEED_WATCH) ?: ktau_mapping_make(f->watch, vma);
}

static ssize_t ktau_device_read(struct file *file, char __user *buf, size_t room, loff_t *offset)
{
	struct ktau_file *f = file->private_data;

	return ktau_file_check(f, KTAU_NEED_OWNER) ?: ktau_stream_read(f->watch, buf, room);
}

static __poll_t ktau_device_poll(struct file *file, poll_table *wait)
{
	struct ktau_file *f = file->private_data;

	if (ktau_file_check(f, KTAU_NEED_OWNER))
		return EPOLLERR;
	return ktau_stream_poll(f->watch, file, wait);
}

static int ktau_device_open(struct inode *inode, struct file *file)
{
	struct ktau_file *f = kzalloc(sizeof(*f), KTAU_GFP);

	if (!f)
		return -ENOMEM;
	mutex_init(&f->mutex);
	file->private_data = f;
	return stream_open(inode, file);
}

static int ktau_device_release(struct inode *inode, struct file *file)
{
	struct ktau_file *f = file->private_data;

	if (f->watch)
		ktau_watch_close(f->watch);
	kfree(f);
	return 0;
}

static const struct file_operations ktau_device_ops = {
	.owner = THIS_MODULE,
	.open = ktau_device_open,
	.release = ktau_device_release,
	.unlocked_ioctl = ktau_device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = ktau_device_mmap,
	.read = ktau_device_read,
	.poll = ktau_device_poll,
};

/* udev gives it to the group ktau. */
static struct miscdevice ktau_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ktau",
	.fops = &ktau_device_ops,
	.mode = 0660,
};

int __init ktau_device_init(void)
{
	return misc_register(&ktau_device);
}

void ktau_device_exit(void)
{
	misc_deregister(&ktau_device);
}
