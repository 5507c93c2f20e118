// SPDX-License-Identifier: GPL-2.0
/* The linker sends the collector's calls of the device and the clock here: see history.mk. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "collector/internal.h"
#include "kernel/device.h"
#include "model.h"
#include "settings/settings.h"
#include "unwind/unwinder.h"
#include "unwind/weights.h"

#define WATCH		77000
#define CULPRITS	152
#define CULPRITS_BY_ID	80
#define WAITS		255
#define PATHS		64
#define FIRST_WAIT	(MODEL_EVENTS + CULPRITS)
#define FIRST_PATH	(FIRST_WAIT + WAITS)
#define CELLS		(FIRST_PATH + PATHS)
#define MAX_MESSAGE	(128 << 10)

int64_t model_clock_set_ns;

const char *const model_event_names[MODEL_EVENTS] = {
	"user", "blocked", "runnable", "preempted", "irq", "softirq", "fault", "syscall", "schedule",
	"kernel", "sys_clone", "sys_epoll_wait", "sys_fdatasync", "sys_futex", "sys_read", "sys_wait4",
	"sys_write", "throttled", "task_work", "signal", "reclaim", "worker",
};

struct account {
	struct model_thread *thread;
	uint64_t id;
	uint64_t start_ns;
	struct ktau_cell cells[CELLS];
	uint64_t entries;
	struct {
		uint32_t event;
		struct model_who who;
	} culprits[CULPRITS];
	struct {
		struct model_sleep sleep;
		uint32_t waker;
		uint32_t place;
	} waits[WAITS];
	uint32_t paths[PATHS][2];	/* the parent's cell, and the event */
	uint32_t nr_culprits, nr_waits, nr_paths;
	struct model_sleep open;	/* its call is 0 unless the thread sleeps */
	int reports;			/* that it is still to be in, as a changed thread */
};

static struct {
	struct collector *collector;
	model_witness *witness;
	uint64_t now_ns;
	uint64_t next_id;
	GPtrArray *accounts;
	GByteArray *ended;		/* messages */
	struct weights weights;
} model;

static struct account *account_new(struct model_thread *t)
{
	struct account *a = g_new0(struct account, 1);

	a->thread = t;
	a->id = ++model.next_id;
	a->start_ns = t->now_ns;
	a->culprits[a->nr_culprits++].event = KTAU_EV_BLOCKED;
	a->reports = 2;
	g_ptr_array_add(model.accounts, a);
	return a;
}

struct model_thread *model_spawn(const char *program, uint32_t pid, uint32_t tid, uint32_t ppid,
				 uint64_t now_ns)
{
	struct model_thread *t = g_new(struct model_thread, 1);

	*t = (struct model_thread){ now_ns, pid, tid, ppid, program, NULL };
	t->account = account_new(t);
	return t;
}

static uint32_t culprit_cell(struct account *a, uint32_t event, struct model_who who)
{
	uint32_t i;

	if (a->nr_culprits >= CULPRITS_BY_ID && who.kind == KTAU_CULPRIT_TASK)
		who.id = 0;
	for (i = 0; i < a->nr_culprits; i++) {
		if (a->culprits[i].event == event && a->culprits[i].who.name == who.name &&
		    a->culprits[i].who.id == who.id)
			return MODEL_EVENTS + i;
	}
	g_assert(i < CULPRITS);
	a->culprits[a->nr_culprits].event = event;
	a->culprits[a->nr_culprits++].who = who;
	return MODEL_EVENTS + i;
}

static uint32_t wait_cell(struct account *a, const struct model_sleep *sleep, uint32_t waker)
{
	uint32_t i, place = a->nr_waits;

	for (i = 0; i < a->nr_waits; i++) {
		if (a->waits[i].sleep.call != sleep->call || a->waits[i].sleep.object != sleep->object)
			continue;
		if (a->waits[i].waker == waker)
			return FIRST_WAIT + i;
		place = a->waits[i].place;
	}
	g_assert(i < WAITS);
	a->waits[a->nr_waits++] = (typeof(*a->waits)){ *sleep, waker, place };
	return FIRST_WAIT + i;
}

static uint32_t path_cell(struct account *a, uint32_t parent, uint32_t event)
{
	uint32_t i;

	for (i = 0; i < a->nr_paths && (a->paths[i][0] != parent || a->paths[i][1] != event); i++)
		;
	a->paths[i][0] = parent;
	a->paths[i][1] = event;
	a->nr_paths = MAX(a->nr_paths, i + 1);
	return FIRST_PATH + i;
}

static void add(struct ktau_cell *cell, uint64_t calls, uint64_t incl_ns, uint64_t excl_ns)
{
	cell->calls += calls;
	cell->incl_ns += incl_ns;
	cell->excl_ns += excl_ns;
}

static void pass(struct model_thread *t, uint32_t event, const char *name, uint64_t ns)
{
	if (model.witness && ns)
		model.witness(event, name, t->now_ns, ns);
	t->now_ns += ns;
	t->account->reports = 2;
}

static void sample(const struct account *a, uint32_t cell, const char *function, uint64_t ns)
{
	struct frame_table *table = &model.weights.table;
	struct rec_frame frame = { .line = 7 };

	if (!function || !ns)
		return;
	frame.file = frame_table_text(table, "server.c");
	frame.module = frame_table_text(table, a->thread->program);
	frame.function = frame_table_text(table, "main");
	frame.caller = frame_table_frame(table, &frame);
	frame.function = frame_table_text(table, function);
	weights_add(&model.weights, a->id, &(struct rec_weight){
		cell, KTAU_CELL_NONE, frame_table_frame(table, &frame), .ns = ns
	}, 0);
}

void model_compute(struct model_thread *t, uint64_t ns, const char *function)
{
	add(&t->account->cells[KTAU_EV_USER], 0, ns, ns);
	sample(t->account, KTAU_EV_USER, function, ns);
	pass(t, KTAU_EV_USER, NULL, ns);
}

static void charge(struct account *a, uint32_t event, uint32_t sum, uint64_t ns, uint64_t calls)
{
	add(&a->cells[event], calls, ns, ns);
	add(&a->cells[sum], calls, ns, ns);
	add(&a->cells[path_cell(a, KTAU_CELL_NONE, event)], calls, 0, ns);
}

void model_calls(struct model_thread *t, uint32_t event, uint64_t ns, uint64_t calls)
{
	charge(t->account, event, KTAU_EV_SUM_KERNEL, ns, calls);
	if (event != KTAU_EV_FAULT)
		add(&t->account->cells[KTAU_EV_SUM_SYSCALL], calls, ns, ns);
	t->account->entries += calls;
	pass(t, event, NULL, ns);
}

void model_lose(struct model_thread *t, uint32_t event, struct model_who who, uint64_t ns, uint64_t calls)
{
	bool interrupt = event == KTAU_EV_IRQ || event == KTAU_EV_SOFTIRQ;

	charge(t->account, event, interrupt ? KTAU_EV_SUM_KERNEL : KTAU_EV_SUM_SCHEDULE, ns, calls);
	add(&t->account->cells[culprit_cell(t->account, event, who)], calls, 0, ns);
	pass(t, event, who.name, ns);
}

/* With a negative @ns, this takes a charge back. */
static uint32_t charge_sleep(struct account *a, const struct model_sleep *sleep, uint32_t waker,
			     int64_t ns, uint64_t calls)
{
	uint32_t call_path = path_cell(a, KTAU_CELL_NONE, sleep->call), wait = wait_cell(a, sleep, waker);

	add(&a->cells[KTAU_EV_BLOCKED], calls, ns, ns);
	add(&a->cells[KTAU_EV_SUM_SCHEDULE], calls, ns, ns);
	add(&a->cells[sleep->call], calls, ns, 0);
	add(&a->cells[KTAU_EV_SUM_SYSCALL], calls, ns, 0);
	add(&a->cells[KTAU_EV_SUM_KERNEL], calls, ns, 0);
	add(&a->cells[call_path], calls, 0, 0);
	add(&a->cells[path_cell(a, call_path, KTAU_EV_BLOCKED)], calls, 0, ns);
	add(&a->cells[wait], calls, 0, ns);
	return wait;
}

void model_sleeps(struct model_thread *t, const struct model_sleep *sleep, struct model_who waker,
		  uint64_t ns, uint64_t calls)
{
	struct account *a = t->account;
	uint32_t culprit = culprit_cell(a, KTAU_EV_BLOCKED, waker);
	uint32_t wait = charge_sleep(a, sleep, culprit, ns, calls);

	add(&a->cells[culprit], calls, 0, ns);
	/* The module's samples of a wait come ever more rarely too. */
	if (g_bit_storage(a->cells[wait].excl_ns) != g_bit_storage(a->cells[wait].excl_ns - ns))
		sample(a, wait, sleep->function, a->cells[wait].excl_ns / 2 + 1);
	a->entries += calls;
	pass(t, KTAU_EV_BLOCKED, sleep->object, ns);
}

void model_fall_asleep(struct model_thread *t, const struct model_sleep *sleep)
{
	t->account->open = *sleep;
	t->account->reports = 2;
}

void model_wake(struct model_thread *t, struct model_who waker, uint64_t now_ns)
{
	model_sleeps(t, &t->account->open, waker, now_ns - t->now_ns, 1);
	t->account->open.call = 0;
}

bool model_is_asleep(const struct model_thread *t)
{
	return t->account->open.call;
}

static void *put_row(struct ktau_thread *c, struct ktau_array *table, const void *row, size_t size)
{
	char *at = (char *)c + c->msg.size;

	if (!table->count++)
		*table = (struct ktau_array){ c->msg.size, 1, size, 0 };
	c->msg.size += size;
	return memcpy(at, row, size);
}

#define PUT(c, table, type, ...) put_row(c, &(c)->table, &(type) { __VA_ARGS__ }, sizeof(type))

static void put_culprits(struct ktau_thread *c, const struct account *a, bool cgroups)
{
	for (uint32_t i = 1; i < a->nr_culprits; i++) {
		const struct ktau_cell *cell = &a->cells[MODEL_EVENTS + i];
		const struct model_who *who = &a->culprits[i].who;
		struct ktau_culprit_row *culprit;
		struct ktau_cgroup_row *cgroup;

		if (cgroups && who->kind == KTAU_CULPRIT_CGROUP) {
			cgroup = PUT(c, cgroups, typeof(*cgroup), MODEL_EVENTS + i, .calls = cell->calls,
				     .excl_ns = cell->excl_ns);
			g_strlcpy(cgroup->path, who->name, sizeof(cgroup->path));
		} else if (!cgroups && who->kind != KTAU_CULPRIT_CGROUP) {
			culprit = PUT(c, culprits, typeof(*culprit), MODEL_EVENTS + i, a->culprits[i].event,
				      who->kind, who->id, .calls = cell->calls, .excl_ns = cell->excl_ns);
			g_strlcpy(culprit->name, who->name, sizeof(culprit->name));
		}
	}
}

static void put_waits(struct ktau_thread *c, const struct account *a, uint32_t open_wait)
{
	char *strings = (char *)c + c->msg.size + a->nr_waits * sizeof(struct ktau_wait_row);
	char *end = stpcpy(stpcpy(strings, "") + 1, "/system.slice/server.service") + 1;

	c->cgroup = 1;
	for (uint32_t i = 0; i < a->nr_waits; i++) {
		const struct ktau_cell *cell = &a->cells[FIRST_WAIT + i];
		const struct model_sleep *sleep = &a->waits[i].sleep;
		bool idle = sleep->reason == KTAU_WAIT_POLL || sleep->reason == KTAU_WAIT_CHILD;

		PUT(c, waits, struct ktau_wait_row, FIRST_WAIT + i, a->waits[i].place, sleep->reason,
		    (idle ? KTAU_WAIT_IDLE : 0) | (FIRST_WAIT + i == open_wait ? KTAU_WAIT_OPEN : 0),
		    sleep->call, a->waits[i].waker, .object = sleep->object ? end - strings : 0,
		    .calls = cell->calls, .excl_ns = cell->excl_ns,
		    .max_ns = cell->excl_ns / MAX(cell->calls, 1) + 1);
		if (sleep->object)
			end = stpcpy(end, sleep->object) + 1;
	}
	c->strings = (struct ktau_array){ c->msg.size, end - strings, 1, 0 };
	memset(end, 0, sizeof(uint64_t));
	c->msg.size += rec_align(c->strings.count);
}

/* It lasts until the next call. */
static const struct ktau_thread *snapshot(struct account *a, uint32_t state, uint64_t now_ns)
{
	static uint64_t buffer[MAX_MESSAGE / sizeof(uint64_t)];
	const struct model_thread *t = a->thread;
	struct ktau_thread *c = (void *)buffer;
	uint32_t open_wait = a->open.call ? charge_sleep(a, &a->open, MODEL_EVENTS, now_ns - t->now_ns, 0) : 0;

	*c = (struct ktau_thread){
		{ KTAU_MSG_THREAD, sizeof(*c), a->id }, WATCH, a->start_ns, now_ns, t->now_ns, t->pid,
		t->tid, state, .ppid = t->ppid, .user_ticks = a->cells[KTAU_EV_USER].excl_ns / 4000000,
		.entry_ticks = MIN(a->entries / 20000, a->cells[KTAU_EV_USER].excl_ns / 8000000),
	};
	g_strlcpy(c->comm, t->program, sizeof(c->comm));
	g_strlcpy(c->program, t->program, sizeof(c->program));
	for (uint32_t i = 0; i < MODEL_EVENTS; i++) {
		if (a->cells[i].calls || a->cells[i].incl_ns)
			PUT(c, events, struct ktau_event_row, i, 0, a->cells[i].calls, a->cells[i].incl_ns,
			    a->cells[i].excl_ns);
	}
	for (uint32_t i = 0; i < a->nr_paths; i++)
		PUT(c, paths, struct ktau_path_row, FIRST_PATH + i, a->paths[i][0], a->paths[i][1], 0,
		    a->cells[FIRST_PATH + i].calls, a->cells[FIRST_PATH + i].excl_ns);
	put_culprits(c, a, false);
	put_culprits(c, a, true);
	if (open_wait) {
		PUT(c, frames, struct ktau_frame_row, a->open.call, 0, t->now_ns);
		PUT(c, frames, struct ktau_frame_row, KTAU_EV_BLOCKED, 0, t->now_ns);
	}
	put_waits(c, a, open_wait);
	if (open_wait)
		charge_sleep(a, &a->open, MODEL_EVENTS, t->now_ns - now_ns, 0);
	return c;
}

static void end_account(struct model_thread *t, uint32_t state, uint64_t now_ns)
{
	const struct ktau_thread *c = snapshot(t->account, state, now_ns);

	g_byte_array_append(model.ended, (const void *)c, c->msg.size);
	pass(t, KTAU_EV_BLOCKED, t->account->open.object, now_ns - t->now_ns);
	g_ptr_array_remove_fast(model.accounts, t->account);
}

void model_exit(struct model_thread *t)
{
	end_account(t, KTAU_THREAD_EXITED, t->now_ns);
	model.now_ns = MAX(model.now_ns, t->now_ns);
	g_free(t);
	collector_round(model.collector);
}

void model_start(struct collector *collector, const char *directory, model_witness *witness)
{
	static struct ktau_settings settings;
	static struct ktau_run run;
	int ends[2];

	g_strlcpy(run.dir, directory, sizeof(run.dir));
	g_mkdir_with_parents(directory, 0777);
	model = (typeof(model)){
		collector, witness, MODEL_START_NS, WATCH, g_ptr_array_new_with_free_func(g_free),
		g_byte_array_new(), .weights = {},
	};
	g_assert(!pipe(ends) && !close(ends[1]));
	collector->device = ends[0];
	collector->listener = -1;
	collector->list = (struct ktau_eventlist){ MODEL_EVENTS, MODEL_EVENTS,
						   .names = (char **)model_event_names };
	if (collector_start(collector, &(struct rec_origin){
		&run, &settings, (char *[]){ "ktau", "attach", "server.service", NULL }, NULL, true,
	}))
		g_error("%s", ktau_last_error());
}

void model_tick(uint64_t now_ns)
{
	model.now_ns = now_ns;
	intervals_close(model.collector);
	if (model.ended->len)
		collector_round(model.collector);
}

void model_finish(uint64_t now_ns)
{
	model.now_ns = now_ns;
	collector_stop(model.collector);
	model.collector->list = (struct ktau_eventlist){};
	collector_finish(model.collector, model.collector->attached ? REC_END_ATTACHED : 0);
	g_ptr_array_unref(model.accounts);
	g_byte_array_unref(model.ended);
}

int __wrap_ktau_device_describe(int fd, struct ktau_watch_info *info)
{
	*info = (struct ktau_watch_info){
		.flags = KTAU_WATCH_STACKS, .id = WATCH, .nr_fixed = MODEL_EVENTS,
		.nr_events = MODEL_EVENTS, .nr_cells = CELLS, .nr_threads = model.accounts->len,
		.max_message = MAX_MESSAGE, .cost_ps = 50000,
	};
	return 0;
}

int __wrap_ktau_device_info(int fd, struct ktau_info *info)
{
	*info = (struct ktau_info){};
	return 0;
}

long __wrap_ktau_device_read(int fd, const struct ktau_receiver *receiver)
{
	g_autoptr(GByteArray) messages = model.ended->len ? model.ended : NULL;
	const struct ktau_msg *message;

	if (!messages)
		return 0;
	model.ended = g_byte_array_new();
	for (size_t at = 0; at < messages->len; at += message->size) {
		message = (const void *)(messages->data + at);
		receiver->visit(receiver->context, message);
	}
	return messages->len;
}

int __wrap_ktau_device_changed(int fd, const struct ktau_receiver *receiver)
{
	for (unsigned int i = 0; i < model.accounts->len; i++) {
		struct account *a = model.accounts->pdata[i];

		if (!a->reports)
			continue;
		a->reports -= !!a->open.call;
		receiver->visit(receiver->context, &snapshot(a, KTAU_THREAD_LIVE, model.now_ns)->msg);
	}
	return 0;
}

int __wrap_ktau_device_attach(int fd, enum ktau_target_scope scope, uint32_t tid, uint32_t flags)
{
	g_assert(flags == KTAU_ATTACH_RENEW);
	for (unsigned int i = 0; i < model.accounts->len; i++) {
		struct model_thread *t = ((struct account *)model.accounts->pdata[i])->thread;
		struct model_sleep open = t->account->open;

		if (t->tid != tid)
			continue;
		end_account(t, KTAU_THREAD_RENEWED, model.now_ns);
		t->account = account_new(t);
		t->account->open = open;
		break;
	}
	return 0;
}

int __wrap_ktau_device_detach(int fd, enum ktau_target_scope scope, uint32_t pid)
{
	while (model.accounts->len) {
		struct model_thread *t = ((struct account *)model.accounts->pdata[0])->thread;

		end_account(t, KTAU_THREAD_DETACHED, model.now_ns);
		g_free(t);
	}
	return 0;
}

struct rec_clock __wrap_ktau_clock_instant(const struct ktau_clock *clock)
{
	return (struct rec_clock){ { REC_CLOCK, 0, WATCH }, model.now_ns, model.now_ns,
				   MODEL_UNIX_NS + model_clock_set_ns + model.now_ns - MODEL_START_NS };
}

int __wrap_ktau_clock_write(const struct ktau_clock *clock, uint64_t id, struct rec_writer *writer)
{
	struct rec_clock now = __wrap_ktau_clock_instant(clock);

	return ktau_writer_put(writer, &(struct iovec){ &now, sizeof(now) }, 1);
}

/* A real second gives the disk time for each sync. These seconds do not. */
void __wrap_file_sync_start(struct file_sync *sync, int fd)
{
}

/* The model's stacks need no unwinding. */

struct unwinder *unwinder_new(struct rec_writer *writer)
{
	weights_init(&model.weights, writer);
	return (void *)&model.weights;
}

void unwinder_start_interval(struct unwinder *u, uint64_t time_ns)
{
	model.weights.time_ns = time_ns;
}

void unwinder_start_table(struct unwinder *u)
{
	weights_start_table(&model.weights);
}

void unwinder_flush(struct unwinder *u)
{
	weights_write(&model.weights, NULL);
}

void unwinder_finish(struct unwinder *u)
{
	weights_finish(&model.weights);
}

void unwinder_add_sample(struct unwinder *u, const struct ktau_sample *unused) {}
void unwinder_add_thread(struct unwinder *u, const struct ktau_thread *unused) {}
void unwinder_end_round(struct unwinder *u, bool emptied) {}
void unwinder_tick(struct unwinder *u) {}
void unwinder_settle(struct unwinder *u) {}
uint64_t unwinder_cpu_ns(const struct unwinder *u) { return 0; }
