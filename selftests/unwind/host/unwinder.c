// SPDX-License-Identifier: GPL-2.0
/* The unwinder, given samples of this program: what it writes, and what it survives. */
#include <elf.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "format/stacks.h"
#include "kselftest_harness.h"
#include "libc/libc.h"
#include "unwind/sampler.h"

#define OWN_FRAME	__attribute__((noipa))
#define SECRET		"correct-horse-battery-staple"

static OWN_FRAME struct ktau_sample *in_sleeper(void)
{
	char secret[] = SECRET;
	struct ktau_sample *sample = sample_of_caller();

	__asm__ volatile("" : : "r"(secret) : "memory");
	return sample;
}

static OWN_FRAME struct ktau_sample *in_waker(void)
{
	struct ktau_sample *sample = sample_of_caller();

	sample->msg.container++;
	sample->weights.count = 0;
	return sample;
}

static bool has_function(const struct rd_stack *frame, const char *function)
{
	while (frame && strcmp(frame->function, function))
		frame = frame->caller;
	return frame;
}

/* The time of the sleeper's stack in the file so far, with or without the waker's. */
static uint64_t slept_ns(struct scratch_recording *r, uint64_t container, bool woken)
{
	g_autoptr(GArray) samples = recording_samples(r, container);
	uint64_t ns = 0;

	for (unsigned int i = 0; i < samples->len; i++) {
		const struct rd_sample *sample = &g_array_index(samples, struct rd_sample, i);

		if (has_function(sample->stack, "in_sleeper") &&
		    (woken ? has_function(sample->waker, "in_waker") : !sample->waker))
			ns += sample->ns;
	}
	return ns;
}

static void add(struct scratch_recording *r, const struct ktau_sample *sample)
{
	unwinder_add_sample(r->unwinder, sample);
	unwinder_end_round(r->unwinder, true);
}

FIXTURE(unwinder) {
	struct scratch_recording r;
	struct ktau_sample *sleeper, *waker;
	struct ktau_weight *weight;
	uint64_t container;
};

FIXTURE_SETUP(unwinder)
{
	recording_start(&self->r);
	self->sleeper = in_sleeper();
	self->waker = in_waker();
	self->weight = sample_table(self->sleeper, &self->sleeper->weights);
	self->container = self->sleeper->msg.container;
}

FIXTURE_TEARDOWN(unwinder)
{
	recording_remove(&self->r);
	g_free(self->sleeper);
	g_free(self->waker);
}

TEST_F(unwinder, the_file_grows_with_stacks_and_not_with_samples)
{
	uint64_t size;

	add(&self->r, self->sleeper);
	unwinder_settle(self->r.unwinder);
	size = self->r.writer.size;
	self->sleeper->flags = 0;
	for (int i = 0; i < 500; i++)
		add(&self->r, self->sleeper);
	unwinder_settle(self->r.unwinder);
	EXPECT_EQ(size + sizeof(struct rec_weights) + sizeof(struct rec_weight), self->r.writer.size);
	EXPECT_EQ(501, slept_ns(&self->r, self->container, false));
}

TEST_F(unwinder, nothing_of_the_stack_is_written)
{
	g_autofree char *bytes = NULL;
	size_t size;

	ASSERT_NE(NULL, memmem(self->sleeper, self->sleeper->msg.size, SECRET, strlen(SECRET)));
	add(&self->r, self->sleeper);
	recording_finish(&self->r);
	ASSERT_TRUE(g_file_get_contents(self->r.writer.path, &bytes, &size, NULL));
	EXPECT_NE(NULL, memmem(bytes, size, "in_sleeper", strlen("in_sleeper")));
	EXPECT_EQ(NULL, memmem(bytes, size, SECRET, 8));
}

TEST_F(unwinder, a_waker_may_come_before_or_after_or_never)
{
	self->waker->wake = 7;
	add(&self->r, self->waker);
	*self->weight = (struct ktau_weight){ .ns = 1, .waker = 7 };
	add(&self->r, self->sleeper);
	*self->weight = (struct ktau_weight){ .ns = 10, .waker = 8 };
	add(&self->r, self->sleeper);
	*self->weight = (struct ktau_weight){ .ns = 100, .waker = 9 };
	add(&self->r, self->sleeper);
	unwinder_settle(self->r.unwinder);
	self->waker->wake = 8;
	add(&self->r, self->waker);
	recording_finish(&self->r);
	EXPECT_EQ(11, slept_ns(&self->r, self->container, true));
	EXPECT_EQ(100, slept_ns(&self->r, self->container, false));
}

TEST_F(unwinder, a_thread_is_written_when_it_ends_even_before_its_last_sample)
{
	const struct ktau_thread end = { .msg.container = self->container, .state = KTAU_THREAD_EXITED };

	unwinder_add_sample(self->r.unwinder, self->sleeper);
	unwinder_add_thread(self->r.unwinder, &end);
	self->sleeper->flags = 0;
	add(&self->r, self->sleeper);
	for (int i = 0; i < 600 && slept_ns(&self->r, self->container, false) < 2; i++) {
		usleep(100000);
		g_main_context_iteration(NULL, FALSE);
		unwinder_tick(self->r.unwinder);
	}
	EXPECT_EQ(2, slept_ns(&self->r, self->container, false));
}

TEST_F(unwinder, a_server_that_hangs_is_replaced_and_what_found_no_room_is_counted)
{
	const uint64_t count = 2 + (40 << 20) / self->sleeper->msg.size;

	add(&self->r, self->sleeper);
	unwinder_flush(self->r.unwinder);
	while (!slept_ns(&self->r, self->container, false))
		g_main_context_iteration(NULL, TRUE);
	ASSERT_NE(0, find_server());
	kill(find_server(), SIGSTOP);
	for (uint64_t i = 1; i < count; i++)
		add(&self->r, self->sleeper);
	for (int i = 0; i <= UNWIND_PATIENCE; i++)
		unwinder_tick(self->r.unwinder);
	recording_finish(&self->r);
	EXPECT_GT(recording_lost(&self->r, "stacks"), 0);
	EXPECT_LT(recording_lost(&self->r, "stacks"), count / 4);
	EXPECT_EQ(count, slept_ns(&self->r, self->container, false) + recording_lost(&self->r, "stacks"));
}

TEST_F(unwinder, a_server_that_is_killed_costs_nothing)
{
	add(&self->r, self->sleeper);
	unwinder_flush(self->r.unwinder);
	while (!slept_ns(&self->r, self->container, false))
		g_main_context_iteration(NULL, TRUE);
	ASSERT_NE(0, find_server());
	kill(find_server(), SIGKILL);
	add(&self->r, self->sleeper);
	recording_finish(&self->r);
	EXPECT_EQ(2, slept_ns(&self->r, self->container, false));
	EXPECT_EQ(-1, waitpid(-1, NULL, WNOHANG));
}

static uint64_t total_ns(struct scratch_recording *r, uint64_t container)
{
	g_autoptr(GArray) samples = recording_samples(r, container);
	uint64_t ns = 0;

	for (unsigned int i = 0; i < samples->len; i++)
		ns += g_array_index(samples, struct rd_sample, i).ns;
	return ns;
}

TEST_F(unwinder, a_damaged_stack_keeps_its_time)
{
	const struct ktau_sample *whole = self->sleeper;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree struct ktau_sample *sample = g_malloc(whole->msg.size);
	const uint64_t *words = sample_table(whole, &whole->stack);
	int nr_words = MIN(whole->stack.count / 8, 1024);

	for (int round = 0; round < 500; round++) {
		memcpy(sample, whole, whole->msg.size);
		for (int i = g_rand_int_range(random, 1, 300); i--; ) {
			uint64_t *stack = sample_table(sample, &sample->stack);
			uint64_t value = words[g_rand_int_range(random, 0, nr_words)] +
					 (i % 4 ? 0 : (int32_t)g_rand_int(random) >> i % 32);

			if (i == 7)
				sample->regs[g_rand_int_range(random, 0, KTAU_SAMPLE_REGS)] = value;
			else
				stack[g_rand_int_range(random, 0, nr_words)] = value;
		}
		if (!(round % 5))
			sample->stack.count = g_rand_int_range(random, 0, whole->stack.count);
		add(&self->r, sample);
	}
	recording_finish(&self->r);
	EXPECT_EQ(500, total_ns(&self->r, self->container));
	EXPECT_TRUE(self->r.rec->complete);
	EXPECT_EQ(0, recording_lost(&self->r, REC_LOST_TABLES));
}

/* Change some bytes of the headers, or of a section that is not code. */
static void damage(char *file, size_t size, GRand *random)
{
	const Elf64_Ehdr header = *(Elf64_Ehdr *)file;
	const Elf64_Shdr *section = (Elf64_Shdr *)(file + header.e_shoff) +
				    g_rand_int_range(random, 0, header.e_shnum);
	size_t start = section->sh_offset, length = section->sh_size;

	if (!length || section->sh_type == SHT_NOBITS || (section->sh_flags & (SHF_EXECINSTR | SHF_WRITE))) {
		start = g_rand_boolean(random) ? header.e_shoff : 0;
		length = start ? size - start : header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr);
	}
	for (int i = 1 << g_rand_int_range(random, 0, 9); i--; )
		file[start + g_rand_int_range(random, 0, length)] = i % 3 ? g_rand_int(random) : 0xff;
}

/* Make the mapping of this program name @path, which must be no longer than its own. */
static void redirect(struct ktau_sample *sample, const char *path)
{
	struct ktau_map_row *map = sample_table(sample, &sample->maps);
	struct stat file;

	while (map->end <= (uintptr_t)redirect)
		map++;
	stat(path, &file);
	map->inode = file.st_ino;
	map->file_bytes = file.st_size;
	map->mtime_ns = file.st_mtim.tv_sec * 1000000000ULL + file.st_mtim.tv_nsec;
	strcpy((char *)sample_table(sample, &sample->strings) + map->path, path);
}

TEST_F(unwinder, a_damaged_binary_costs_only_frames)
{
	int rounds = atoi(getenv("KTAU_DAMAGE_ROUNDS") ?: "60");
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	g_autofree char *whole = NULL;
	int fd = memfd_create("binary", 0);
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
	g_autoptr(GString) file = g_string_new(NULL);
	size_t size;

	ASSERT_TRUE(g_file_get_contents("/proc/self/exe", &whole, &size, NULL));
	g_string_set_size(file, size);
	self->weight->address = (uintptr_t)&program_invocation_name;
	for (int round = 0; round <= rounds; round++) {
		memcpy(file->str, whole, size);
		if (round < rounds)
			damage(file->str, size, random);
		else
			self->sleeper->msg.container++;
		ASSERT_EQ(size, pwrite(fd, file->str, size, 0));
		if (round % 16 == 15 && round < rounds)
			ASSERT_EQ(0, ftruncate(fd, g_rand_int_range(random, 0, size)));
		futimens(fd, (struct timespec []){ { .tv_sec = round }, { .tv_sec = round } });
		redirect(self->sleeper, path);
		add(&self->r, self->sleeper);
		unwinder_settle(self->r.unwinder);
	}
	recording_finish(&self->r);
	EXPECT_EQ(rounds, total_ns(&self->r, self->container));
	EXPECT_EQ(1, slept_ns(&self->r, self->container + 1, false));
	EXPECT_GT(slept_ns(&self->r, self->container, false), 0);
	EXPECT_LT(slept_ns(&self->r, self->container, false), rounds);
	TH_LOG("%d tables made the server crash or hang", (int)recording_lost(&self->r, REC_LOST_TABLES));
}

/* Whatever a byte of these chunks holds, the reader keeps its promises. */
TEST_F(unwinder, a_damaged_recording_gives_whole_stacks_or_none)
{
	uint64_t start = self->r.writer.size, incomplete = 0;
	int fd = open(self->r.writer.path, O_RDWR);

	add(&self->r, self->sleeper);
	recording_finish(&self->r);
	for (uint64_t at = start; at < self->r.writer.size; at++) {
		g_autoptr(GArray) samples = NULL;
		uint8_t old, new;

		ASSERT_EQ(1, pread(fd, &old, 1, at));
		new = at % 3 ? old + 1 : ~old;
		ASSERT_EQ(1, pwrite(fd, &new, 1, at));
		samples = recording_samples(&self->r, self->container);
		for (unsigned int i = 0; i < samples->len; i++) {
			const struct rd_sample *sample = &g_array_index(samples, struct rd_sample, i);

			EXPECT_LE(sample->ns, RD_MAX_NS);
			for (const struct rd_stack *frame = sample->stack; frame; frame = frame->caller)
				EXPECT_TRUE(*frame->function && *frame->module);
		}
		incomplete += !self->r.rec->complete;
		ASSERT_EQ(1, pwrite(fd, &old, 1, at));
	}
	EXPECT_GT(incomplete, 50);
	close(fd);
}

TEST_HARNESS_MAIN
