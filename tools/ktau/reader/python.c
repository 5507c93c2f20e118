// SPDX-License-Identifier: MIT
/*
 * Python's frames. A sampled stack has only those of the interpreter. But under --python each
 * function is a region, so the path to a node is the Python stack of all that happened there.
 */
#include <string.h>

#include "format/python.h"
#include "format/stacks.h"
#include "waits.h"

#define EVALUATOR	"_PyEval_EvalFrame"
/* The innermost frames of each kind are kept. */
#define MAX_NATIVE	(REC_MAX_FRAMES / 2)
#define MAX_NODES	(REC_MAX_FRAMES / 2)

/* Python builds all of these on locks, so that only its own frames tell what a thread waits for. */
static const struct {
	const char *prefix;
	enum ktau_wait_reason reason;
} reasons[] = {
	{ "threading.Thread.join", KTAU_WAIT_CHILD },
	{ "threading.Thread.start", KTAU_WAIT_CONDITION },
	{ "threading.Barrier.wait", KTAU_WAIT_CONDITION },
	{ "threading.Condition.wait", KTAU_WAIT_CONDITION },
	{ "threading.Event.wait", KTAU_WAIT_CONDITION },
	{ "queue.Queue.", KTAU_WAIT_CONDITION },
	{ "concurrent.futures.", KTAU_WAIT_CONDITION },
	{ "multiprocessing.pool.", KTAU_WAIT_CONDITION },
};

bool rd_is_python(const struct rd_detail *detail)
{
	return !g_strcmp0(detail->group, PYTHON_GROUP) || !g_strcmp0(detail->group, PYTHON_LIBRARY_GROUP);
}

static struct rec_python *load_runtime(struct rd_reader *r, const struct rd_process *process)
{
	struct rec_python *runtime = rd_alloc(r, 1, sizeof(*runtime));
	const struct rd_blob *blob;

	rd_each_blob(blob, process, REC_BLOB_PYTHON) {
		size_t size;
		g_autofree struct rec_python *stored = rd_blob_load(&r->rec, blob, &size);

		if (size >= sizeof(*stored))
			*runtime = *stored;
		if (runtime->bytes)
			break;
	}
	return runtime;
}

bool rd_python_is_lock(struct rd_reader *r, const struct rd_process *process, uint64_t address,
		       const char *symbol)
{
	struct rd_image *image = rd_image_of(process);

	image->python = image->python ?: load_runtime(r, process);
	return address - image->python->start < image->python->bytes ||
	       (symbol && g_str_has_prefix(symbol, "_PyRuntime"));
}

static bool is_interpreting(const struct rd_stack *frame)
{
	return rd_is_python_frame(frame) || g_str_has_prefix(frame->function, EVALUATOR) ||
	       !strcmp(frame->module, PYTHON_HOOKS_FILE);
}

static const struct rd_stack *add_region(struct rd_reader *r, const struct rd_stack *caller,
					 const struct rd_region *region)
{
	const char *colon = strrchr(region->name, ':');
	g_autofree char *function = colon ? g_strndup(region->name, colon - region->name) :
					    g_strdup(region->name);

	return rd_intern_stack(r, &(struct rd_stack){
		.caller = caller,
		.function = rd_intern(&r->rec, function),
		.file = region->detail.file,
		.line = region->detail.line,
		.module = rd_intern(&r->rec, RD_PYTHON_MODULE),
		.library = !strcmp(region->detail.group, PYTHON_LIBRARY_GROUP),
	});
}

static const struct rd_stack *find_frames(struct rd_reader *r, const struct rd_node *node)
{
	const struct rd_region *regions[MAX_NODES];
	const struct rd_stack *stack = NULL;
	size_t count = 0;

	for (size_t i = 0; node && i < MAX_NODES; i++, node = node->parent) {
		if (rd_is_python(&node->region->detail))
			regions[count++] = node->region;
	}
	while (count)
		stack = add_region(r, stack, regions[--count]);
	return stack;
}

/* The Python frames of @node, which are found when they are first needed. */
static const struct rd_stack *frames_of(struct rd_reader *r, const struct rd_node *node)
{
	if (!node->python_stack)
		((struct rd_node *)node)->python_stack = find_frames(r, node);
	return node->python_stack;
}

const struct rd_stack *rd_python_stack(struct rd_reader *r, const struct rd_node *node,
				       const struct rd_stack *sampled)
{
	const struct rd_stack *native[MAX_NATIVE], *stack;
	size_t count = 0;

	if (!node || !node->in_python)
		return sampled;
	for (; sampled && !is_interpreting(sampled) && count < MAX_NATIVE; sampled = sampled->caller)
		native[count++] = sampled;
	/* To a Python programmer, whatever a function calls in C is a library. */
	for (stack = frames_of(r, node); count--;) {
		struct rd_stack frame = *native[count];

		frame.caller = stack;
		frame.library = true;
		stack = rd_intern_stack(r, &frame);
	}
	return stack;
}

static enum ktau_wait_reason find_reason(const struct rd_stack *frame, enum ktau_wait_reason guess)
{
	for (; frame && frame->library; frame = frame->caller) {
		for (size_t i = 0; rd_is_python_frame(frame) && i < G_N_ELEMENTS(reasons); i++) {
			if (g_str_has_prefix(frame->function, reasons[i].prefix))
				return reasons[i].reason;
		}
	}
	return guess;
}

static bool is_in_interpreter(const struct rd_stack *stack)
{
	const struct rd_stack *own = rd_own_frame(stack);

	return own && (g_str_has_prefix(own->module, "python") ||
		       g_str_has_prefix(own->module, "libpython"));
}

static bool has_python_frames(const struct rd_stack *frame)
{
	while (frame && !rd_is_python_frame(frame))
		frame = frame->caller;
	return frame;
}

void rd_python_wait(struct rd_reader *r, const struct rd_node *node, struct rd_wait *wait,
		    bool is_futex)
{
	/* A wait may have borrowed its stack from another node. */
	if (node && !node->in_python && has_python_frames(wait->stack))
		wait->stack = NULL;
	wait->stack = rd_python_stack(r, node, wait->stack);
	if (!has_python_frames(wait->stack))
		return;
	/* The waker's node was not recorded, and a place in the interpreter would tell nothing. */
	if (is_in_interpreter(wait->waker_stack))
		wait->waker_stack = NULL;
	if (!is_futex || !g_strcmp0(wait->object, RD_PYTHON_LOCK))
		return;
	wait->reason = find_reason(wait->stack, wait->reason);
	if (wait->reason == KTAU_WAIT_CHILD)
		wait->object = NULL;
}
