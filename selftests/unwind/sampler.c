// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "base/error.h"
#include "format/stacks.h"
#include "libc/libc.h"
#include "sampler.h"
#include "settings/settings.h"

#ifdef __x86_64__
#define SP	7

static uint64_t from_ptrace(uint64_t *regs, const struct user_regs_struct *r)
{
	const uint64_t all[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
				 r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip };

	memcpy(regs, all, sizeof(all));
	return r->orig_rax == SYS_futex ? r->rdi : 0;
}

static void from_context(uint64_t *regs, const mcontext_t *context)
{
	static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP,
				     REG_RSP, REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13,
				     REG_R14, REG_R15, REG_RIP };

	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		regs[i] = context->gregs[order[i]];
}
#else
#define SP	31

/* The thread stands at the start of a call that is to be made again. */
static uint64_t from_ptrace(uint64_t *regs, const struct user_regs_struct *r)
{
	memcpy(regs, r, KTAU_SAMPLE_REGS * sizeof(*regs));
	return r->regs[8] == SYS_futex ? r->regs[0] : 0;
}

static void from_context(uint64_t *regs, const mcontext_t *context)
{
	memcpy(regs, context->regs, KTAU_SAMPLE_REGS * sizeof(*regs));
}
#endif

static struct ktau_array append(GByteArray *message, const void *rows, uint32_t count, uint32_t stride)
{
	struct ktau_array table = { .offset = message->len, .count = count, .stride = stride };

	g_byte_array_append(message, rows, count * stride);
	g_byte_array_append(message, (void *)&(uint64_t){ 0 }, -message->len % 8);
	return table;
}

static void append_maps(GByteArray *message, struct ktau_sample *head)
{
	g_autofree char *name = g_strdup_printf("/proc/%u/maps", head->pid), *text = NULL;
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ktau_map_row));
	g_autoptr(GString) strings = g_string_new_len("", 1);
	g_auto(GStrv) lines = NULL;

	if (!g_file_get_contents(name, &text, NULL, NULL))
		errx(1, "cannot read %s", name);
	lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		struct ktau_map_row row = { .path = strings->len };
		struct stat file;
		char mode[5];
		int at;

		if (sscanf(*line, "%llx-%llx %4s %llx %*s %*u %n", &row.start, &row.end, mode,
			   &row.offset, &at) != 4 || mode[2] != 'x')
			continue;
		if (!stat(*line + at, &file)) {
			row.inode = file.st_ino;
			row.file_bytes = file.st_size;
			row.mtime_ns = file.st_mtim.tv_sec * 1000000000ULL + file.st_mtim.tv_nsec;
		}
		g_string_append_len(strings, *line + at, strlen(*line + at) + 1);
		g_array_append_val(rows, row);
	}
	head->maps = append(message, rows->data, rows->len, sizeof(struct ktau_map_row));
	head->strings = append(message, strings->str, strings->len, 1);
}

static struct ktau_sample *make_sample(pid_t pid, pid_t tid, const uint64_t *regs, uint64_t futex)
{
	struct ktau_sample head = {
		.msg = { .type = KTAU_MSG_SAMPLE, .container = tid },
		.pid = pid, .tid = tid, .own_pid = pid, .flags = KTAU_SAMPLE_MAPS,
		.context = KTAU_CELL_NONE,
	};
	g_autofree char *name = g_strdup_printf("/proc/%d/mem", pid);
	g_autofree char *stack = g_malloc(KTAU_MAX_STACK_BYTES);
	GByteArray *message = g_byte_array_new();
	int fd = open(name, O_RDONLY);
	ssize_t got = pread(fd, stack, KTAU_MAX_STACK_BYTES, regs[SP]);

	if (got <= 0)
		err(1, "%s", name);
	close(fd);
	memcpy(head.regs, regs, sizeof(head.regs));
	g_byte_array_set_size(message, sizeof(head));
	head.weights = append(message, &(struct ktau_weight){ .ns = 1, .address = futex }, 1,
			      sizeof(struct ktau_weight));
	append_maps(message, &head);
	head.stack = append(message, stack, got, 1);
	head.msg.size = message->len;
	memcpy(message->data, &head, sizeof(head));
	return (void *)g_byte_array_free(message, FALSE);
}

struct ktau_sample *sample_of_caller(void)
{
	uint64_t regs[KTAU_SAMPLE_REGS] = {};
	struct ktau_sample *volatile sample;
	ucontext_t context = {};

	getcontext(&context);
	from_context(regs, &context.uc_mcontext);
	/* No tail call, which would give this frame away. */
	sample = make_sample(getpid(), getpid(), regs, 0);
	return sample;
}

struct ktau_sample *sample_of_thread(pid_t pid, pid_t tid)
{
	uint64_t regs[KTAU_SAMPLE_REGS] = {}, futex;
	struct user_regs_struct traced;
	struct ktau_sample *sample;

	if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
	    waitpid(tid, NULL, __WALL) != tid ||
	    ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ &traced, sizeof(traced) }))
		err(1, "cannot trace %d", tid);
	futex = from_ptrace(regs, &traced);
	sample = make_sample(pid, tid, regs, futex);
	ptrace(PTRACE_DETACH, tid, 0, 0);
	return sample;
}

void recording_start(struct scratch_recording *r)
{
	g_autofree struct ktau_run *run = g_new0(struct ktau_run, 1);
	const struct rec_origin origin = { run, &(struct ktau_settings){}, .keep_open = true };

	r->directory = g_dir_make_tmp(NULL, NULL);
	r->rec = NULL;
	g_strlcpy(run->dir, r->directory, sizeof(run->dir));
	if (ktau_writer_open(&r->writer, &origin))
		errx(1, "%s", ktau_last_error());
	r->unwinder = unwinder_new(&r->writer);
}

void recording_finish(struct scratch_recording *r)
{
	g_clear_pointer(&r->unwinder, unwinder_finish);
	ktau_writer_end(&r->writer, 0);
}

GArray *recording_samples(struct scratch_recording *r, uint64_t container)
{
	struct rd_thread_priv thread = { .snapshot = { .id = container, .size = 1 } };

	rd_close(r->rec);
	r->rec = rd_open((const char *[]){ r->writer.path, NULL }, NULL);
	if (!r->rec)
		errx(1, "cannot read %s", r->writer.path);
	thread.snapshot.source = r->rec->sources->pdata[0];
	return rd_samples_load(rd_reader_of(r->rec), &thread);
}

uint64_t recording_lost(const struct scratch_recording *r, const char *cause)
{
	for (size_t i = 0; i < REC_WRITER_CAUSES; i++) {
		if (!strcmp(r->writer.lost[i].cause, cause))
			return r->writer.lost[i].count;
	}
	return 0;
}

void recording_remove(struct scratch_recording *r)
{
	if (r->unwinder)
		recording_finish(r);
	rd_close(r->rec);
	unlink(r->writer.path);
	rmdir(r->directory);
	g_free(r->directory);
}

pid_t find_server(void)
{
	g_autofree char *parent = g_strdup_printf("\nPPid:\t%d\n", getpid());
	g_autoptr(GDir) list = g_dir_open("/proc", 0, NULL);
	const char *name;

	while ((name = g_dir_read_name(list))) {
		g_autofree char *path = g_strdup_printf("/proc/%s/status", name), *text = NULL;

		if (atoi(name) && g_file_get_contents(path, &text, NULL, NULL) && strstr(text, parent) &&
		    strstr(text, REC_UNWINDER_NAME))
			return atoi(name);
	}
	return 0;
}
