// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "perf_map.h"
#include "steps.h"
#include "walk.h"

#define JIT_MODULE	"[jit]"
#define USUAL_FRAMES	32

/* It stands for the callers that lie beyond the sample, or beyond the limit on frames. */
static const struct frame truncated = { "[truncated]", .module = "[truncated]", .library = true };

static const char *keep(struct walk *walk, char *text)
{
	g_ptr_array_add(walk->texts, text);
	return text;
}

void walk_start(struct walk *walk, const struct unwind_request *request)
{
	const char *root = unwind_table(request, &request->roots), *end = root + request->roots.count;

	*walk = (struct walk){
		.request = request,
		.machine = {
			.known = ~0ULL,
			.stack_start = request->regs[arch.sp],
			.stack = { unwind_table(request, &request->stack), request->stack.count },
		},
		.search = { request->pid, g_ptr_array_new() },
		.texts = g_ptr_array_new_with_free_func(g_free),
		.frames = g_array_sized_new(FALSE, FALSE, sizeof(struct frame), USUAL_FRAMES),
	};
	memcpy(walk->machine.regs, request->regs, sizeof(request->regs));
	g_ptr_array_add(walk->search.roots,
			(void *)keep(walk, g_strdup_printf("/proc/%u/root", request->pid)));
	g_ptr_array_add(walk->search.roots, "/");
	for (; root < end; root += strlen(root) + 1)
		g_ptr_array_add(walk->search.roots, (void *)root);
}

void walk_end(struct walk *walk)
{
	g_ptr_array_unref(walk->search.roots);
	g_ptr_array_unref(walk->texts);
	g_array_unref(walk->frames);
}

/* The last mapping that starts at or below @address, or NULL. */
static const struct ktau_map_row *map_below(const struct walk *walk, uint64_t address)
{
	const struct ktau_map_row *maps = unwind_table(walk->request, &walk->request->maps);
	size_t low = 0, high = walk->request->maps.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (maps[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &maps[low - 1] : NULL;
}

/* Returns NULL for anonymous memory. */
static struct binary *binary_of(struct walk *walk, const struct ktau_map_row *map)
{
	const char *path = (const char *)unwind_table(walk->request, &walk->request->strings) + map->path;

	if (map != walk->last_map)
		walk->last_binary = *path ? binary_find(map, path, &walk->search) : NULL;
	walk->last_map = map;
	return walk->last_binary;
}

/* Code in no ELF file. A frame never has its address, which was a word of the stack. */
static void add_foreign_frame(struct walk *walk, const struct ktau_map_row *map,
			      const struct binary *binary, uint64_t address)
{
	struct frame frame = { .module = JIT_MODULE };

	walk->perf_map = walk->perf_map ?: perf_map_update(&walk->search, walk->request->own_pid);
	frame.function = perf_map_name(walk->perf_map, address);
	if (!frame.function && binary) {
		frame.function = keep(walk, g_strdup_printf("%s+%#" PRIx64, binary->module,
							    (uint64_t)(address - map->start + map->offset)));
		frame.module = binary->module;
		frame.library = binary->library;
	}
	frame.function = frame.function ?: JIT_MODULE;
	g_array_append_val(walk->frames, frame);
}

/* In a system call, the instruction pointer is past the instruction, and maybe on the next line. */
static void add_frames(struct walk *walk, struct binary *binary, uint64_t address, bool exact)
{
	const GArray *frames;

	if (exact && binary_has_code(binary, address - arch.syscall.size, arch.syscall))
		address--;
	frames = binary_frames(binary, address);
	g_array_append_vals(walk->frames, frames->data, frames->len);
}

/* Add the frames at the instruction pointer, and go to the caller. */
static enum step_result visit(struct walk *walk, bool exact)
{
	struct machine *m = &walk->machine;
	/* A return address may be past the end of the function that made the call. */
	uint64_t pc = m->regs[arch.pc], address = pc - !exact, bias;
	const struct ktau_map_row *map = map_below(walk, pc);
	struct binary *binary;

	if (!map || pc >= map->end + !exact)
		return STEP_FAILED;
	binary = binary_of(walk, map);
	if (!binary || !binary_bias(binary, map, &bias)) {
		add_foreign_frame(walk, map, binary, address);
		return step_by_frame_pointer(m);
	}
	if (walk->request->flags & UNWIND_FUNCTION_START) {
		struct frame frame = binary_opening_frame(binary, pc - bias);

		g_array_append_val(walk->frames, frame);
		return STEP_OUTERMOST;
	}
	if (binary_has_code(binary, pc - bias, arch.sigreturn))
		g_array_append_vals(walk->frames, &(struct frame){ "[signal]", .module = binary->module,
								   .library = true }, 1);
	else
		add_frames(walk, binary, address - bias, exact);
	return step_in_binary(m, binary, address - bias);
}

void walk_stack(struct walk *walk)
{
	struct machine *m = &walk->machine;
	enum step_result result = STEP_INTERRUPTED;

	while (result >= STEP_RETURNED && walk->frames->len < REC_MAX_FRAMES) {
		uint64_t sp = m->regs[arch.sp];
		bool exact = result == STEP_INTERRUPTED;

		result = visit(walk, exact);
		/* Only a function that has not made a call may be without a frame. */
		if (result == STEP_RETURNED && m->regs[arch.sp] < sp + !exact)
			result = STEP_FAILED;
	}
	if (walk->frames->len >= REC_MAX_FRAMES ||
	    (result == STEP_FAILED && m->ran_out && m->stack.size >= KTAU_MAX_STACK_BYTES / 2)) {
		g_array_set_size(walk->frames, MIN(walk->frames->len, REC_MAX_FRAMES - 1));
		g_array_append_val(walk->frames, truncated);
	}
}

/* A binary's variables lie above its code. */
const char *walk_variable(struct walk *walk, uint64_t address)
{
	const struct ktau_map_row *map = map_below(walk, address);
	struct binary *binary = map ? binary_of(walk, map) : NULL;
	uint64_t bias;

	return binary && binary_bias(binary, map, &bias) ? binary_variable(binary, address - bias) : NULL;
}
