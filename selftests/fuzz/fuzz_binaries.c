// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a program or a library. It goes to the checks before an exec, to the library's reader
 * of symbols, and to the unwinder, with a stack that leads through its functions.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "run/run.h"
#include "settings/preload.h"
#include "unwind/walk.h"

#define BASE		0x10000000
#define STACK		0x70000000
#define STACK_WORDS	64

void *__real_mmap(void *start, size_t size, int access, int flags, int fd, off_t offset);
int __real_munmap(void *start, size_t size);

/* The sanitizer knows the bounds of what is on the heap, but not those of a mapping. */
static GHashTable *on_heap;

void *__wrap_mmap(void *start, size_t size, int access, int flags, int fd, off_t offset)
{
	void *copy;

	if (!on_heap || !size || offset || flags & MAP_SHARED)
		return __real_mmap(start, size, access, flags, fd, offset);
	copy = g_malloc0(size);
	g_hash_table_add(on_heap, copy);
	if (fd < 0 || pread(fd, copy, size, 0) == (ssize_t)size)
		return copy;
	g_hash_table_remove(on_heap, copy);
	return MAP_FAILED;
}

int __wrap_munmap(void *start, size_t size)
{
	return on_heap && g_hash_table_remove(on_heap, start) ? 0 : __real_munmap(start, size);
}

/*
 * libdw asks for as much memory as a damaged file claims. The unwinder's server has a limit on its
 * memory, and this stands in for it. KTAU's own large requests still abort, in g_malloc().
 */
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

/* The input names its loader, which must not be run. This is a loader's list of libraries. */
gboolean __wrap_g_spawn_sync(const char *directory, char **argv, char **env, GSpawnFlags flags,
			     GSpawnChildSetupFunc setup, void *context, char **out, char **err,
			     int *status, GError **error)
{
	*out = g_strdup("\tlibinput.so => input (0x1000)\n");
	return TRUE;
}

struct sample {
	struct unwind_request request;
	struct ktau_map_row map;
	uint64_t stack[STACK_WORDS];
	char path[8];
};

#define TABLE(field, count, stride)	{ offsetof(struct sample, field), count, stride, 0 }

/* The unwinder knows a file by its time, among other things, and inputs may come within one tick. */
static void describe_file(struct ktau_map_row *map)
{
	static struct timespec times[2];
	struct stat status;

	times[1].tv_sec++;
	g_assert(!utimensat(AT_FDCWD, "input", times, 0) && !stat("input", &status));
	*map = (struct ktau_map_row){
		.start = BASE, .end = BASE + (1 << 20), .inode = status.st_ino,
		.file_bytes = status.st_size, .mtime_ns = file_id_of(&status).mtime_ns,
	};
}

static void unwind(struct sample *sample, uint64_t address, uint32_t flags)
{
	struct walk walk;

	sample->request.regs[arch.pc] = address;
	sample->request.flags = flags;
	walk_start(&walk, &sample->request);
	walk_stack(&walk);
	g_assert(walk.frames->len <= REC_MAX_FRAMES);
	for (unsigned int i = 0; i < walk.frames->len; i++) {
		const struct frame *frame = &g_array_index(walk.frames, struct frame, i);

		g_assert(*frame->function && *frame->module && !frame->file == !frame->line);
	}
	g_assert_cmpstr(walk_variable(&walk, address), !=, "");
	walk_end(&walk);
}

static void check_unwinder(const GArray *values)
{
	struct sample sample = {
		.request = {
			.size = sizeof(sample), .pid = getpid(), .own_pid = getpid(),
			.maps = TABLE(map, 1, sizeof(sample.map)),
			.stack = TABLE(stack, sizeof(sample.stack), 1),
			.strings = TABLE(path, sizeof(sample.path), 1),
		},
		.path = "input",
	};

	describe_file(&sample.map);
	for (int i = 0; i < KTAU_SAMPLE_REGS; i++)
		sample.request.regs[i] = STACK + (i == (int)arch.sp ? 0 : 16);
	for (int i = 0; i < STACK_WORDS; i++)
		sample.stack[i] = BASE + g_array_index(values, uint64_t, i % values->len);
	for (unsigned int i = 0; i < values->len; i++)
		unwind(&sample, sample.stack[i], i % 4 == 3 ? UNWIND_FUNCTION_START : 0);
	binaries_trim();
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(GArray) values = NULL;
	static struct guard guard;

	if (!on_heap) {
		g_assert(guard_open(&guard));
		guard_use(&guard);
		elf_version(EV_CURRENT);
		ktau_preload_init();
		on_heap = g_hash_table_new_full(NULL, NULL, g_free, NULL);
	}
	fuzz_write_file("input", data, size);
	/* Under this name it is also judged as a dynamic loader. */
	unlink("ld.so");
	g_assert(!link("input", "ld.so"));
	ktau_program_inspect(AT_FDCWD, "ld.so");
	may_be_instrumented("input");

	values = symbol_values("input", STACK_WORDS - 1);
	g_array_append_val(values, (uint64_t){ size / 8 });
	check_unwinder(values);
	g_assert(!g_hash_table_size(on_heap));
}
