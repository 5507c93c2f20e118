// SPDX-License-Identifier: MIT
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "libc/libc.h"
#include "server.h"
#include "walk.h"

#define SOCKET		3
#define IDLE_MS		200
#define MAX_DATA_BYTES	(4ULL << 30)

static void on_fault(int number)
{
	_exit(EXIT_FAILURE);
}

/* A crash must leave no core, which would hold the program's stack. Other signals are not for it. */
static void set_signals(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP };
	static char stack[64 << 10];
	sigset_t blocked;

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigfillset(&blocked);
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		sigaction(faults[i], &(struct sigaction){ .sa_handler = on_fault, .sa_flags = SA_ONSTACK },
			  NULL);
		sigdelset(&blocked, faults[i]);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

/* Hold nothing that anyone may wait for, and print nothing. */
static void keep_only(int socket)
{
	dup2(socket, SOCKET);
	closefrom(SOCKET + 1);
	for (int fd = 0; fd < SOCKET; fd++) {
		close(fd);
		if (open("/dev/null", O_RDWR) < 0)
			dup2(SOCKET, fd);
	}
}

/* A damaged file can ask for any amount of memory. The sanitizers have reserved terabytes. */
static void limit_memory(void)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	struct rlimit limit;

	getrlimit(RLIMIT_DATA, &limit);
	limit.rlim_cur = MIN(limit.rlim_cur, MAX_DATA_BYTES);
	setrlimit(RLIMIT_DATA, &limit);
#endif
	int fd = open("/proc/self/oom_score_adj", O_WRONLY);

	/* Where memory runs out, this process is to be killed before the program. */
	if (fd >= 0) {
		dprintf(fd, "1000");
		close(fd);
	}
}

static void set_name(void)
{
	strncpy(program_invocation_name, REC_UNWINDER_NAME, strlen(program_invocation_name));
	prctl(PR_SET_NAME, REC_UNWINDER_NAME);
}

static bool receive(GByteArray *request)
{
	uint32_t size;

	if (recv(SOCKET, &size, sizeof(size), MSG_WAITALL) != sizeof(size))
		return false;
	g_byte_array_set_size(request, size);
	for (ssize_t at = sizeof(size), got; at < size; at += got) {
		got = recv(SOCKET, request->data + at, size - at, MSG_WAITALL);
		if (got <= 0)
			return false;
	}
	return true;
}

static void append_text(GByteArray *reply, const char *text)
{
	size_t length = strnlen(text, UNWIND_MAX_TEXT);

	/* Cut between two characters. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	g_byte_array_append(reply, (const void *)text, length + 1);
	reply->data[reply->len - 1] = '\0';
}

static void answer(const struct unwind_request *request, GByteArray *reply)
{
	const uint64_t *addresses = unwind_table(request, &request->addresses);
	struct unwind_frame *rows;
	struct unwind_reply head;
	const struct frame *frame;
	struct walk walk;

	walk_start(&walk, request);
	walk_stack(&walk);
	head.nr_frames = walk.frames->len;
	g_byte_array_set_size(reply, sizeof(head) + head.nr_frames * sizeof(*rows));
	rows = (void *)(reply->data + sizeof(head));
	for (unsigned int i = 0; i < head.nr_frames; i++) {
		frame = &g_array_index(walk.frames, struct frame, i);
		rows[i] = (struct unwind_frame){ frame->line, frame->library ? REC_FRAME_LIBRARY : 0 };
	}
	for (unsigned int i = 0; i < head.nr_frames; i++) {
		frame = &g_array_index(walk.frames, struct frame, i);
		append_text(reply, frame->function);
		append_text(reply, frame->file ?: "");
		append_text(reply, frame->module);
	}
	for (uint32_t i = 0; i < request->addresses.count; i++)
		append_text(reply, (addresses[i] ? walk_variable(&walk, addresses[i]) : NULL) ?: "");
	walk_end(&walk);

	g_byte_array_append(reply, (void *)&(uint64_t){ 0 }, -reply->len % 8);
	head.size = reply->len;
	memcpy(reply->data, &head, sizeof(head));
}

static bool send_reply(const GByteArray *reply)
{
	for (ssize_t at = 0, sent; at < reply->len; at += sent) {
		sent = send(SOCKET, reply->data + at, reply->len - at, MSG_NOSIGNAL);
		if (sent <= 0)
			return false;
	}
	return true;
}

static void wait_for_request(void)
{
	struct pollfd input = { .fd = SOCKET, .events = POLLIN };

	while (binaries_hold_mounts() && !poll(&input, 1, IDLE_MS))
		binaries_release_mounts();
}

void unwind_serve(int socket, pid_t parent, const struct guard *guard)
{
	GByteArray *request = g_byte_array_new(), *reply = g_byte_array_new();

	set_signals();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	set_name();
	keep_only(socket);
	limit_memory();
	/* A batch task does not preempt the program when it wakes. */
	if (sched_getscheduler(0) != SCHED_IDLE)
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){});
	guard_use(guard);
	elf_version(EV_CURRENT);
	/* Names are bytes. In another locale, fnmatch() would first make wide strings of them. */
	setlocale(LC_ALL, "C");

	while (receive(request)) {
		answer((const void *)request->data, reply);
		if (!send_reply(reply))
			break;
		binaries_trim();
		wait_for_request();
	}
	_exit(EXIT_SUCCESS);
}
