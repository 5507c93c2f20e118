// SPDX-License-Identifier: MIT
/*
 * What a futex is, and its name. The kernel can only guess the reason from the arguments of
 * futex(). The program's stack says which kind of object a library or a runtime has built on it.
 */
#include <inttypes.h>
#include <string.h>

#include "waits.h"

/* The function that tells is among this many innermost frames. */
#define MAX_FRAMES	10

struct rule {
	const char *part;	/* of a function's name, to which glibc's versions add much */
	enum ktau_wait_reason reason;
	const char *object;	/* what users call the futex, if not by its symbol */
};

#define LOCK(part)	{ part, KTAU_WAIT_LOCK, NULL }
#define CONDITION(part)	{ part, KTAU_WAIT_CONDITION, NULL }
#define JOIN(part)	{ part, KTAU_WAIT_CHILD, NULL }

/* Locks that are built on conditions or on the parking of threads. These overrule inner frames. */
static const struct rule outer_rules[] = {
	/* Python */
	{ "take_gil", KTAU_WAIT_LOCK, RD_PYTHON_LOCK },
	{ "PyEval_RestoreThread", KTAU_WAIT_LOCK, RD_PYTHON_LOCK },
	{ "PyEval_AcquireThread", KTAU_WAIT_LOCK, RD_PYTHON_LOCK },
	/* Java, Rust's parking_lot, LLVM's OpenMP, Go and Abseil */
	LOCK("ObjectMonitor::enter"), LOCK("ObjectMonitor::EnterI"),
	LOCK("raw_mutex::RawMutex"), LOCK("raw_rwlock::RawRwLock"),
	LOCK("__kmpc_critical"), LOCK("__kmp_acquire_"),
	LOCK("runtime.lock2"),
	LOCK("absl::Mutex::Lock"),
};

/* The innermost frame that any rule matches decides. */
static const struct rule rules[] = {
	/* glibc and musl. A thread that wakes from a condition may then wait for its mutex. */
	LOCK("lll_lock_wait"), LOCK("pthread_mutex_"), LOCK("pthread_rwlock_"), LOCK("pthread_once"),
	LOCK("sem_wait"), LOCK("sem_timedwait"), LOCK("sem_clockwait"),
	LOCK("mtx_lock"), LOCK("mtx_timedlock"),
	CONDITION("pthread_cond_"), CONDITION("pthread_barrier_"),
	CONDITION("cnd_wait"), CONDITION("cnd_timedwait"),
	JOIN("pthread_join"), JOIN("pthread_clockjoin"), JOIN("pthread_timedjoin"), JOIN("thrd_join"),
	/* libstdc++ and libc++ */
	LOCK("__cxa_guard_acquire"), LOCK("__atomic_semaphore"), LOCK("counting_semaphore"),
	LOCK("mutex::lock"),
	CONDITION("condition_variable"), CONDITION("__atomic_futex_unsigned"),
	CONDITION("std::latch::"), CONDITION("__tree_barrier"), CONDITION("__atomic_base"),
	JOIN("thread::join"),
	/* GNU OpenMP */
	LOCK("gomp_mutex_lock"), LOCK("GOMP_critical"), LOCK("GOMP_atomic"), LOCK("omp_set_lock"),
	LOCK("omp_set_nest_lock"),
	CONDITION("barrier_wait"), CONDITION("gomp_team_end"), CONDITION("gomp_thread_start"),
	CONDITION("GOMP_taskwait"), CONDITION("GOMP_taskgroup_end"),
	/* Go, whose threads sleep when no goroutine can run */
	CONDITION("runtime.notesleep"), CONDITION("runtime.notetsleep"),
	/* Rust, whose methods are named both "Type::method" and "<Type>::method" */
	LOCK("lock_contended"), LOCK("read_contended"), LOCK("write_contended"), LOCK("sync::once::"),
	CONDITION("condvar::"), CONDITION("wait_optional_timeout"), CONDITION("thread_parking::"),
	CONDITION("thread::park"), CONDITION("std::sync::mpmc::"),
	/* GLib */
	LOCK("g_mutex_lock"), CONDITION("g_cond_wait"),
};

/*
 * A stripped library has no names for its static functions, and the exported function may have left
 * no frame because it jumped to one. See reason_of() for what these two still tell.
 */
static const struct rule in_libgomp = LOCK("libgomp.so");
static const struct rule in_libc = LOCK("libc.so");

/* What a process's threads know of one address. */
struct known {
	uint64_t address;
	const char *symbol;
	const struct rule *rule;	/* or NULL */
	uint64_t rule_ns;		/* of the sample that it matched */
};

static const struct rule *match(const struct rule *table, size_t count, const struct rd_stack *frame)
{
	for (int depth = 0; frame && depth < MAX_FRAMES; depth++, frame = frame->caller) {
		if (rd_is_python_frame(frame))
			break;
		for (const struct rule *rule = table; rule < table + count; rule++) {
			if (strstr(frame->function, rule->part))
				return rule;
		}
	}
	return NULL;
}

static const struct rule *match_stripped(const struct rd_stack *stack)
{
	const struct rd_stack *frame = stack;

	if (!stack)
		return NULL;
	if (g_str_has_prefix(stack->module, in_libgomp.part))
		return &in_libgomp;
	while (frame && g_str_has_prefix(frame->module, in_libc.part) && !rd_has_symbol(frame))
		frame = frame->caller;
	return frame && frame != stack && frame->module != stack->module ? &in_libc : NULL;
}

static const struct rule *rule_of(struct rd_reader *r, const struct rd_stack *stack)
{
	const struct rule *rule;

	if (g_hash_table_lookup_extended(r->futex_rules, stack, NULL, (void **)&rule))
		return rule;
	rule = match(outer_rules, G_N_ELEMENTS(outer_rules), stack) ?:
	       match(rules, G_N_ELEMENTS(rules), stack) ?: match_stripped(stack);
	g_hash_table_insert(r->futex_rules, (void *)stack, (void *)rule);
	return rule;
}

static void learn(struct rd_reader *r, GHashTable *futexes, uint64_t address,
		  const struct rd_sample *sample)
{
	const struct rule *rule = rule_of(r, sample->stack);
	struct known *known = g_hash_table_lookup(futexes, &address);

	if (!known) {
		known = g_new0(struct known, 1);
		known->address = address;
		g_hash_table_add(futexes, known);
	}
	known->symbol = known->symbol ?: sample->symbol;
	if (rule && sample->ns > known->rule_ns) {
		known->rule = rule;
		known->rule_ns = sample->ns;
	}
}

static void learn_from_thread(struct rd_reader *r, GHashTable *futexes,
			      const struct rd_thread_priv *priv)
{
	g_autoptr(GHashTable) rows = g_hash_table_new(rd_hash_pointer, NULL);
	g_autoptr(GArray) samples = rd_samples_load(r, priv);
	g_autofree struct ktau_thread *c = samples->len ? rd_chunk_load(r, &priv->snapshot) : NULL;
	const struct ktau_wait_row *row;

	if (!c)
		return;
	rd_each_row(row, c, c->waits) {
		if ((row->flags & KTAU_WAIT_FUTEX) && row->address)
			g_hash_table_insert(rows, GUINT_TO_POINTER(row->cell), (void *)row);
	}
	for (unsigned int i = 0; i < samples->len; i++) {
		row = g_hash_table_lookup(rows, GUINT_TO_POINTER(rd_sample_at(samples, i)->cell));
		if (row)
			learn(r, futexes, row->address, rd_sample_at(samples, i));
	}
}

/* A thread whose sleeps were too short for a sample gets the names that the others have found. */
static const struct known *find_known(struct rd_reader *r, const struct rd_process *process,
				      uint64_t address)
{
	GHashTable *futexes = g_hash_table_lookup(r->futexes, process);
	const struct rd_thread_priv *priv;

	if (!futexes) {
		futexes = g_hash_table_new_full(rd_hash_number, g_int64_equal, g_free, NULL);
		g_hash_table_insert(r->futexes, (void *)process, futexes);
		rd_for_each(priv, process->threads)
			learn_from_thread(r, futexes, priv);
	}
	return g_hash_table_lookup(futexes, &address);
}

static enum ktau_wait_reason reason_of(const struct rule *rule, enum ktau_wait_reason guess,
				       uint64_t address, bool has_symbol)
{
	/*
	 * A barrier of libgomp that has tasks looks like a lock to the kernel. It is on the heap, and
	 * its futex is the second word of a cache line.
	 */
	if (rule == &in_libgomp)
		return address % 64 == 4 && !has_symbol ? KTAU_WAIT_CONDITION : guess;
	/* glibc's conditions and barriers keep a named frame. Its semaphores and once do not. */
	if (rule == &in_libc)
		return guess == KTAU_WAIT_CONDITION ? KTAU_WAIT_LOCK : guess;
	return rule ? rule->reason : guess;
}

void rd_identify_futex(struct rd_reader *r, const struct rd_process *process, uint64_t address,
		       struct rd_wait *wait)
{
	const struct known *known = find_known(r, process, address);
	const struct rule *rule = rule_of(r, wait->stack) ?: known ? known->rule : NULL;
	const char *symbol = known ? known->symbol : NULL;
	char digits[sizeof("0x") + 16];

	wait->reason = reason_of(rule, wait->reason, address, symbol);
	/* A stripped Python names no frame in which it takes its lock back. */
	if (rd_python_is_lock(r, process, address, symbol)) {
		wait->reason = KTAU_WAIT_LOCK;
		wait->object = rd_intern(&r->rec, RD_PYTHON_LOCK);
	} else if (wait->reason == KTAU_WAIT_CHILD) {
		wait->object = NULL;
	} else if (rule && rule->object) {
		wait->object = rd_intern(&r->rec, rule->object);
	} else if (symbol) {
		wait->object = symbol;
	} else if (address) {
		g_snprintf(digits, sizeof(digits), "%#" PRIx64, address);
		wait->object = rd_intern(&r->rec, digits);
	}
}
