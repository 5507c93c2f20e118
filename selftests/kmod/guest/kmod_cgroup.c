// SPDX-License-Identifier: GPL-2.0
/*
 * A watch that follows a cgroup. Each case has a cgroup of its own, "service", with "service/part"
 * below it and "service2" beside it, and starts as root.
 */

#include <linux/io_uring.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cgroup.h"
#include "expect.h"

#define ROOT		"/sys/fs/cgroup"
#define CALLS		7
#define SET_UID_PROGRAM	"/dev/shm/set-uid"

static struct raw_watch *watch;
static char service[64], part[80], beside[80];
static volatile bool *stop;

/* Hooking is slow in an emulator, so the cases share the hooks. */
static void __attribute__((constructor)) keep_hooks(void)
{
	raw_create(0, NULL);
}

static char *path_of(const char *cgroup)
{
	return g_build_filename(ROOT, cgroup, NULL);
}

static void make_cgroups(void)
{
	sprintf(service, "service-%d", getpid());
	sprintf(part, "%s/part", service);
	sprintf(beside, "%s2", service);
	MUST(mkdir(path_of(service), 0755));
	MUST(mkdir(path_of(part), 0755));
	MUST(mkdir(path_of(beside), 0755));
	stop = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static long job_follow(long unused)
{
	watch = raw_create(WATCH_RECORD | WATCH_FAMILY, NULL);
	return MUST(raw_follow(watch, ROOT, service, 0));
}

static void follow(void)
{
	job_follow(0);
}

static struct actor *actor_in(const char *cgroup, struct actor *actor)
{
	cgroup_enter(cgroup, actor->tid);
	return actor;
}

static bool is_covered(pid_t tid)
{
	g_autofree struct ktau_thread *thread = raw_snapshot(watch, tid);

	return thread;
}

static uint64_t lost_threads(void)
{
	return raw_describe(watch)->lost[KTAU_LOST_THREADS];
}

static long job_enter(long cgroup)
{
	cgroup_enter((const char *)cgroup, 0);
	return job_getppid(CALLS);
}

/* The child makes its calls and exits, or runs @program. Returns its pid, once it has ended. */
static pid_t clone_into(const char *cgroup, const char *program)
{
	g_autofree char *path = path_of(cgroup);
	struct clone_args args = {
		.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = MUST(open(path, O_PATH)),
	};
	pid_t pid = MUST(syscall(SYS_clone3, &args, sizeof(args)));

	if (!pid) {
		job_getppid(CALLS);
		_exit(program ? execl(program, program, NULL) : 0);
	}
	close(args.cgroup);
	REQUIRE(reap(pid) == 0);
	return pid;
}

static long job_clone_into(long cgroup)
{
	return clone_into((const char *)cgroup, NULL);
}

static long job_fork(long count)
{
	pid_t pid = 0;

	while (count--) {
		pid = MUST(fork());
		if (!pid)
			_exit(job_getppid(CALLS));
		REQUIRE(reap(pid) == 0);
	}
	return pid;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static long job_add_threads(long count)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
	while (count--)
		REQUIRE(!pthread_create(&thread, &small, sleep_for_ever, NULL));
	return 0;
}

static long job_add_thread(long unused)
{
	return actor_thread()->tid;
}

static uint64_t ended_calls(pid_t tid, unsigned int nth)
{
	return raw_named(watch, raw_ended(watch, tid, nth)->thread, "sys_getppid").calls;
}

TEST(those_that_are_there_are_covered_and_no_others)
{
	struct actor *in, *below, *out;

	make_cgroups();
	in = actor_in(service, actor_fork());
	below = actor_in(part, actor_fork());
	out = actor_in(beside, actor_fork());
	actor_do(below, job_add_threads, 2);
	cgroup_enter(service, 0);
	follow();
	EXPECT_EQ(4, raw_describe(watch)->nr_threads);
	EXPECT_FALSE(is_covered(out->tid));
	EXPECT_FALSE(is_covered(gettid()));

	actor_do(in, job_getppid, CALLS);
	EXPECT_CALLS(CALLS, watch, raw_snapshot(watch, in->tid), "sys_getppid");
	EXPECT_TRUE(is_covered(actor_fork()->tid));
	EXPECT_FALSE(is_covered(actor_thread()->tid));
	EXPECT_NO_LOSS(raw_describe(watch));
}

TEST(the_callers_later_children_can_be_left_out)
{
	struct actor *earlier, *helper;

	make_cgroups();
	cgroup_enter(service, 0);
	earlier = actor_fork();
	watch = raw_create(WATCH_RECORD, NULL);
	MUST(raw_follow(watch, path_of(service), NULL, KTAU_CGROUP_NO_CHILDREN));
	helper = actor_fork();
	actor_do(helper, job_add_threads, 1);
	actor_do(earlier, job_add_threads, 1);
	WAIT_UNTIL(raw_describe(watch)->nr_threads >= 2);
	EXPECT_EQ(2, watch->info.nr_threads);
	EXPECT_FALSE(is_covered(helper->tid));
	EXPECT_NO_LOSS(&watch->info);
}

TEST(a_move_starts_and_ends_cover_before_the_threads_next_instruction)
{
	const struct ktau_thread *last;
	struct actor *actor;

	make_cgroups();
	follow();
	actor = actor_fork();
	for (unsigned int round = 0; round < 6; round++) {
		/* It moves itself, or is moved while it sleeps. */
		for (int step = 0; step < 3; step++) {
			const char *cgroup = step == 0 ? service : step == 1 ? part : beside;

			if (round % 2)
				actor_do(actor, job_enter, (long)cgroup);
			else
				actor_do(actor_in(cgroup, actor), job_getppid, CALLS);
			if (step == 1)
				g_free(raw_snapshot(watch, actor->tid));
		}
		EXPECT_EQ(2 * CALLS, ended_calls(actor->tid, round));
		last = raw_ended(watch, actor->tid, round)->thread;
		EXPECT_EQ(KTAU_THREAD_DETACHED, last->state);
		EXPECT_STREQ("kmod_cgroup", last->program);
		EXPECT_STREQ(part, raw_string(last, last->cgroup) + 1);
	}
	EXPECT_EQ(0, raw_describe(watch)->nr_threads);
	EXPECT_NO_LOSS(&watch->info);
}

/* The second process is too large for the hook to look at each thread. */
TEST(a_process_that_sleeps_on_is_moved_whole)
{
	static const unsigned int sizes[] = { 5, 260 };

	make_cgroups();
	follow();
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		struct actor *actor = actor_fork();

		actor_do(actor, job_add_threads, sizes[i] - 1);
		cgroup_enter(part, actor->tid);
		WAIT_UNTIL(raw_describe(watch)->nr_threads == sizes[i]);
		cgroup_enter(beside, actor->tid);
		WAIT_UNTIL(!raw_describe(watch)->nr_threads);
		kill_and_reap(actor->tid);
	}
	EXPECT_NO_LOSS(&watch->info);
}

TEST(one_thread_can_be_in_a_threaded_cgroup)
{
	struct actor *actor;
	char id[16];
	pid_t tid;

	make_cgroups();
	cgroup_set(part, "cgroup.type", "threaded");
	actor = actor_in(service, actor_fork());
	tid = actor_do(actor, job_add_thread, 0);
	watch = raw_create(WATCH_RECORD | WATCH_FAMILY, NULL);
	MUST(raw_follow(watch, path_of(service), "part", 0));

	sprintf(id, "%d", tid);
	cgroup_set(part, "cgroup.threads", id);
	WAIT_UNTIL(is_covered(tid));
	actor_do(actor, job_add_thread, 0);
	EXPECT_EQ(1, raw_describe(watch)->nr_threads);
	cgroup_set(service, "cgroup.threads", id);
	EXPECT_EQ(KTAU_THREAD_DETACHED, raw_ended(watch, tid, 0)->thread->state);
}

TEST(a_child_is_covered_by_where_it_is_born)
{
	struct actor *parent;
	pid_t pid;

	make_cgroups();
	follow();
	pid = clone_into(part, nothing_program());
	EXPECT_EQ(CALLS, ended_calls(pid, 0));
	EXPECT_STREQ("kmod_cgroup", raw_ended(watch, pid, 0)->thread->program);
	EXPECT_EQ(getpid(), raw_ended(watch, pid, 0)->thread->ppid);
	EXPECT_GT(raw_ended(watch, pid, 0)->thread->setup_ns, 0);
	EXPECT_STREQ(basename(nothing_program()), raw_ended(watch, pid, 1)->thread->program);

	parent = actor_in(service, actor_fork());
	actor_do(parent, job_clone_into, (long)beside);
	EXPECT_EQ(CALLS, ended_calls(actor_do(parent, job_fork, 1), 0));
	EXPECT_EQ(3, watch->histories->len);
	EXPECT_NO_LOSS(raw_describe(watch));
}

static long job_start_ring_thread(long unused)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL };

	return or_errno(syscall(SYS_io_uring_setup, 1, &params));
}

TEST(the_kernels_workers_in_a_process_go_with_it)
{
	struct actor *actor;

	if (kernel_before(5, 12))
		SKIP(return, "missing kernel feature: io_uring's workers as threads");
	make_cgroups();
	watch = raw_create(WATCH_RECORD, NULL);
	MUST(raw_follow(watch, ROOT, service, 0));
	actor = actor_in(service, actor_fork());
	if (actor_do(actor, job_start_ring_thread, 0) == -ENOSYS)
		SKIP(return, "missing kernel feature: io_uring");
	for (int round = 0; round < 2; round++) {
		WAIT_UNTIL(raw_describe(watch)->nr_threads == 2);
		cgroup_enter(beside, actor->tid);
		WAIT_UNTIL(!raw_describe(watch)->nr_threads);
		cgroup_enter(service, actor->tid);
	}
	EXPECT_NO_LOSS(&watch->info);
}

TEST(the_path_is_followed_across_restarts)
{
	make_cgroups();
	cgroup_remove(part);
	cgroup_remove(service);
	watch = raw_create(WATCH_RECORD, NULL);
	MUST(raw_follow(watch, ROOT, part, 0));
	for (unsigned int round = 1; round <= 3; round++) {
		MUST(mkdir(path_of(service), 0755));
		MUST(mkdir(path_of(part), 0755));
		clone_into(service, NULL);
		EXPECT_EQ(CALLS, ended_calls(clone_into(part, NULL), 0));
		EXPECT_EQ(round, watch->histories->len);
		cgroup_remove(part);
		cgroup_remove(service);
	}

	/* Only the last name is the same. */
	MUST(mkdir(g_build_filename(ROOT, beside, "part", NULL), 0755));
	actor_do(actor_in(g_build_filename(beside, "part", NULL), actor_fork()), job_getppid, 1);
	EXPECT_EQ(0, raw_describe(watch)->nr_threads);
}

static long job_exec(long program)
{
	return execl((const char *)program, "program", NULL);
}

/* As systemd's child does: this leaves it undumpable until its exec. */
static long job_drop_root(long unused)
{
	MUST(setresgid(UID_FIRST, UID_FIRST, UID_FIRST));
	return MUST(setresuid(UID_FIRST, UID_FIRST, UID_FIRST));
}

static long job_set_dumpable(long dumpable)
{
	return MUST(prctl(PR_SET_DUMPABLE, dumpable));
}

static long job_unshare_users(long unused)
{
	return MUST(unshare(CLONE_NEWUSER));
}

TEST(a_member_covers_its_peers_and_counts_each_other_thread_once)
{
	struct actor *own, *other, *root, *nested;

	make_cgroups();
	own = actor_in(service, actor_fork_as(UID_FIRST));
	other = actor_in(service, actor_fork_as(UID_SECOND));
	nested = actor_in(service, actor_fork_as(UID_FIRST));
	root = actor_fork();
	actor_do(other, job_add_threads, 2);
	actor_do(nested, job_unshare_users, 0);
	become_user(UID_FIRST, true);
	follow();
	EXPECT_EQ(2, raw_describe(watch)->nr_threads);
	EXPECT_EQ(3, lost_threads());

	for (int round = 0; round < 2; round++) {
		actor_do(root, job_enter, (long)service);
		actor_do(root, job_enter, (long)part);
		actor_do(root, job_enter, (long)beside);
	}
	EXPECT_EQ(4, lost_threads());
	actor_do(other, job_fork, 5);
	EXPECT_EQ(9, lost_threads());

	/* A child has no more right than its parent would have now. */
	actor_do(own, job_set_dumpable, 0);
	actor_do(own, job_fork, 1);
	EXPECT_EQ(10, lost_threads());
	MUST(raw_drain(watch));
	EXPECT_EQ(0, watch->histories->len);
}

TEST(a_thread_is_covered_once_it_becomes_a_peer_and_until_it_gains_privilege)
{
	struct actor *execs, *stays, *gains;
	pid_t pid;

	make_cgroups();
	copy_nothing_program(SET_UID_PROGRAM, 04755);
	execs = actor_fork();
	stays = actor_fork();
	gains = actor_in(service, actor_fork_as(UID_FIRST));
	become_user(UID_FIRST, true);
	follow();

	pid = execs->tid;
	actor_do(execs, job_enter, (long)service);
	actor_do(execs, job_drop_root, 0);
	EXPECT_FALSE(is_covered(pid));
	actor_begin(execs, job_exec, (long)nothing_program());
	EXPECT_STREQ(basename(nothing_program()), raw_ended(watch, pid, 0)->thread->program);
	EXPECT_EQ(KTAU_THREAD_EXITED, raw_ended(watch, pid, 0)->thread->state);
	EXPECT_EQ(1, lost_threads());

	actor_do(stays, job_enter, (long)service);
	actor_do(stays, job_drop_root, 0);
	actor_do(stays, job_set_dumpable, 1);
	WAIT_UNTIL(is_covered(stays->tid));
	EXPECT_EQ(2, lost_threads());

	actor_begin(gains, job_exec, (long)SET_UID_PROGRAM);
	EXPECT_EQ(KTAU_THREAD_PRIVILEGED, raw_ended(watch, gains->tid, 0)->thread->state);
	EXPECT_EQ(0, reap(gains->tid));
	EXPECT_EQ(3, lost_threads());
	MUST(raw_drain(watch));
	EXPECT_EQ(2, watch->histories->len);
}

TEST(a_thread_that_has_no_room_counts_once)
{
	struct actor *actor;

	make_cgroups();
	actor = actor_fork();
	for (int i = 0; i < KTAU_THREAD_WATCHES; i++)
		MUST(raw_attach(raw_create(0, NULL), KTAU_TARGET_THREAD, actor->tid));
	follow();
	actor_do(actor, job_enter, (long)service);
	actor_do(actor, job_enter, (long)part);
	EXPECT_EQ(1, lost_threads());
	EXPECT_EQ(0, watch->info.nr_threads);
}

TEST(the_watcher_pays_for_the_containers)
{
	struct actor *actor;
	long before;

	make_cgroups();
	cgroup_set("", "cgroup.subtree_control", "+memory");
	cgroup_enter(beside, 0);
	actor = actor_in(service, actor_fork());
	follow();
	before = cgroup_get(beside, "memory.current", NULL);
	actor_do(actor, job_add_threads, 100);
	WAIT_UNTIL(raw_describe(watch)->nr_threads == 101);
	EXPECT_GT(cgroup_get(beside, "memory.current", NULL) - before, 100L * watch->info.map_bytes);
}

TEST(bad_requests_are_refused)
{
	static const char *const paths[] = { "/a", "a/", "a//b", ".", "a/..", "../a" };

	make_cgroups();
	become_user(UID_FIRST, true);
	watch = raw_create(0, NULL);
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		EXPECT_EQ(-EINVAL, raw_follow(watch, ROOT, paths[i], 0));
	EXPECT_EQ(-EINVAL, raw_follow(watch, ROOT, service, 1U << 31));
	EXPECT_EQ(-EFAULT, raw_follow(watch, ROOT, (const char *)8, 0));
	EXPECT_EQ(-ENAMETOOLONG, raw_follow(watch, ROOT, g_strnfill(PATH_MAX - 1, 'a'), 0));
	EXPECT_EQ(-EBADF, raw_follow(watch, "/sys", NULL, 0));
	EXPECT_EQ(-EBADF, raw_follow(watch, ROOT "/cgroup.procs", NULL, 0));
	EXPECT_EQ(0, raw_follow(watch, ROOT, g_strnfill(PATH_MAX - 2, 'a'), 0));
	EXPECT_EQ(-EEXIST, raw_follow(watch, ROOT, service, 0));

	for (int i = 1; i < KTAU_USER_CGROUPS; i++)
		MUST(raw_follow(raw_create(0, NULL), ROOT, "...", 0));
	EXPECT_EQ(-EMFILE, raw_follow(raw_create(0, NULL), ROOT, service, 0));
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	watch = raw_create(0, NULL);
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	EXPECT_EQ(-ESHUTDOWN, raw_follow(watch, ROOT, service, 0));
	EXPECT_EQ(0, raw_follow(raw_create(0, NULL), ROOT, service, 0));
}

TEST(to_detach_all_ends_it)
{
	struct actor *actor;

	make_cgroups();
	follow();
	actor = actor_in(service, actor_fork());
	MUST(raw_detach(watch, KTAU_TARGET_ALL, 0));
	actor_do(actor, job_enter, (long)part);
	actor_do(actor, job_add_thread, 0);
	EXPECT_EQ(0, raw_describe(watch)->nr_threads);
}

static long job_move_within(long pid)
{
	for (unsigned int i = 0; !*stop; i++)
		cgroup_enter(i % 2 ? service : part, pid);
	return 0;
}

TEST(no_child_is_missed_while_its_parent_is_moved_about)
{
	long children = scaled(60, 2000);
	struct actor *parent, *mover;
	uint64_t calls = 0;

	make_cgroups();
	follow();
	parent = actor_in(service, actor_fork());
	mover = actor_fork();
	actor_begin(mover, job_move_within, parent->tid);
	actor_do(parent, job_fork, children);
	*stop = true;
	actor_result(mover);

	WAIT_UNTIL(raw_describe(watch)->nr_threads == 1);
	MUST(raw_drain(watch));
	EXPECT_EQ(children, watch->histories->len);
	for (unsigned int i = 0; i < watch->histories->len; i++) {
		const struct raw_history *history = watch->histories->pdata[i];

		calls += raw_named(watch, history->thread, "sys_getppid").calls;
	}
	EXPECT_EQ(children * CALLS, calls);
	EXPECT_NO_LOSS(&watch->info);
}

/* The calls outside the cgroup are of another kind, so that no two errors cancel out. */
static long job_come_and_go(long visits)
{
	while (visits--) {
		job_enter((long)service);
		cgroup_enter(beside, 0);
		for (int i = 0; i < CALLS; i++)
			getsid(0);
	}
	return 0;
}

/* Whoever wakes at a real-time priority interrupts the module's worker, at any point of its work. */
static long job_preempt(long cpu)
{
	uint64_t seed = cpu;

	job_pin(cpu);
	set_real_time(0, 1);
	while (!*stop) {
		sleep_ns(next_random(&seed) % MS);
		spin_ns(next_random(&seed) % (4 * MS));
	}
	return 0;
}

TEST(a_worker_that_has_fallen_behind_does_not_undo_a_later_move)
{
	long visits = scaled(3000, 10000);
	uint64_t inside = 0, outside = 0;
	struct actor *visitor, *rival;

	make_cgroups();
	follow();
	visitor = actor_fork();
	rival = actor_fork();
	actor_do(visitor, job_pin, 0);
	actor_begin(rival, job_preempt, 1);
	for (long done = 0; done < visits; done += 100) {
		actor_do(visitor, job_come_and_go, 100);
		MUST(raw_drain(watch));
	}
	*stop = true;
	actor_result(rival);

	for (unsigned int i = 0; i < watch->histories->len; i++) {
		const struct raw_history *history = watch->histories->pdata[i];

		inside += raw_named(watch, history->thread, "sys_getppid").calls;
		outside += raw_named(watch, history->thread, "sys_getsid").calls;
	}
	EXPECT_EQ(visits, watch->histories->len);
	EXPECT_EQ(visits * CALLS, inside);
	EXPECT_EQ(0, outside);
	EXPECT_NO_LOSS(&watch->info);
}

/* Its threads stay, its children exec, and all are moved in and out meanwhile. */
static long job_breed(long unused)
{
	for (unsigned int i = 0; !*stop; i++) {
		job_add_threads(i < 12);
		clone_into(i % 2 ? part : beside, nothing_program());
		job_fork(1);
	}
	return 0;
}

static long job_shuffle(long pid)
{
	uint64_t seed = getpid();

	while (!*stop)
		cgroup_enter(next_random(&seed) % 2 ? service : beside, pid);
	return 0;
}

/* Start a breeder and two who move it. */
static void start_storm(struct actor *actors[3])
{
	*stop = false;
	for (int i = 0; i < 3; i++) {
		actors[i] = actor_fork();
		actor_begin(actors[i], i ? job_shuffle : job_breed, actors[0]->tid);
	}
}

static void end_storm(struct actor *actors[3])
{
	*stop = true;
	for (int i = 0; i < 3; i++)
		actor_result(actors[i]);
}

/* The kernel's own list is the witness. */
static bool covers_just_the_service(void)
{
	g_autofree char *text = read_text(ROOT "/%s/cgroup.threads", service);
	g_auto(GStrv) ids = g_strsplit(g_strchomp(text), "\n", -1);

	for (char **id = ids; *id; id++) {
		if (!is_covered(atoi(*id)))
			return false;
	}
	return raw_describe(watch)->nr_threads == g_strv_length(ids);
}

TEST(after_a_storm_of_moves_and_forks_the_watch_agrees_with_the_kernel)
{
	struct actor *actors[3];

	make_cgroups();
	for (long round = 0; round < scaled(4, 40); round++) {
		start_storm(actors);
		follow();
		sleep_ns(400 * MS);
		end_storm(actors);
		WAIT_UNTIL(covers_just_the_service());
		MUST(raw_drain(watch));
		EXPECT_EQ(0, lost_threads());
		raw_close(watch);
		for (int i = 0; i < 3; i++)
			kill_and_reap(actors[i]->tid);
	}
}

TEST_HARNESS_MAIN
