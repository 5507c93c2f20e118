// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <glib.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"
#include "tracers.h"

#define TRACING		"/sys/kernel/tracing/"
#define KERNEL_BTF	"/sys/kernel/btf/vmlinux"

long job_call_traced_function(long count)
{
	struct timespec pause = { .tv_nsec = 200 * US };

	while (count--)
		MUST(syscall(SYS_nanosleep, &pause, NULL));
	return 0;
}

static bool graph_available(void)
{
	return file_has(TRACING "available_tracers", "function_graph");
}

static void graph_start(void)
{
	MUST(write_text(TRACING "set_ftrace_filter", TRACED_FUNCTION));
	MUST(write_text(TRACING "current_tracer", "function_graph"));
}

static long graph_stop(void)
{
	g_autofree char *trace = read_text(TRACING "trace");
	long calls = 0;

	REQUIRE(trace);
	for (char *at = trace; (at = strstr(at, TRACED_FUNCTION "(")); at++)
		calls++;
	MUST(write_text(TRACING "current_tracer", "nop"));
	MUST(write_text(TRACING "set_ftrace_filter", "\n"));
	return calls;
}

static bool kretprobe_available(void)
{
	return !access(TRACING "kprobe_events", F_OK);
}

static void kretprobe_start(void)
{
	MUST(write_text(TRACING "kprobe_events", "r:beside_ktau " TRACED_FUNCTION));
	MUST(write_text(TRACING "events/kprobes/enable", "1"));
}

static long kretprobe_stop(void)
{
	g_autofree char *profile = read_text(TRACING "kprobe_profile");
	long calls;

	REQUIRE(profile && sscanf(profile, "%*s %ld", &calls) == 1);
	MUST(write_text(TRACING "events/kprobes/enable", "0"));
	MUST(write_text(TRACING "kprobe_events", "\n"));
	return calls;
}

static int bpf_map, bpf_link;

static bool bpf_available(void)
{
	return !access(KERNEL_BTF, F_OK);
}

static size_t btf_bytes_after(const struct btf_type *type)
{
	static const struct { uint8_t fixed, each; } sizes[] = {
		[BTF_KIND_INT]		= { 4, 0 },
		[BTF_KIND_ARRAY]	= { sizeof(struct btf_array), 0 },
		[BTF_KIND_STRUCT]	= { 0, sizeof(struct btf_member) },
		[BTF_KIND_UNION]	= { 0, sizeof(struct btf_member) },
		[BTF_KIND_ENUM]		= { 0, sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO]	= { 0, sizeof(struct btf_param) },
		[BTF_KIND_VAR]		= { sizeof(struct btf_var), 0 },
		[BTF_KIND_DATASEC]	= { 0, sizeof(struct btf_var_secinfo) },
		/* Linux 5.10's headers lack BTF_KIND_DECL_TAG and BTF_KIND_ENUM64. */
		[17]			= { 4, 0 },
		[19]			= { 0, 12 },
	};
	size_t kind = BTF_INFO_KIND(type->info);

	REQUIRE(kind < COUNT_OF(sizes));
	return sizes[kind].fixed + sizes[kind].each * BTF_INFO_VLEN(type->info);
}

/* Tests are also built for guests that have no libbpf. */
static uint32_t btf_id_of(const char *function)
{
	g_autofree char *file = read_text(KERNEL_BTF);
	const struct btf_header *header = (const void *)file;
	const char *data = file + header->hdr_len, *at = data + header->type_off;

	for (uint32_t id = 1; at < data + header->type_off + header->type_len; id++) {
		const struct btf_type *type = (const void *)at;

		if (BTF_INFO_KIND(type->info) == BTF_KIND_FUNC &&
		    !strcmp(data + header->str_off + type->name_off, function))
			return id;
		at += sizeof(*type) + btf_bytes_after(type);
	}
	give_up("the kernel's BTF lacks %s", function);
}

static int bpf(enum bpf_cmd command, union bpf_attr *request)
{
	return MUST(syscall(SYS_bpf, command, request, sizeof(*request)));
}

/* A program for the function's exit that adds 1 to the map's only value. */
static int bpf_load_counter(void)
{
	const struct bpf_insn code[] = {
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, bpf_map }, {},
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, 1 },
		{ BPF_STX | BPF_XADD | BPF_DW, BPF_REG_1, BPF_REG_2, 0, BPF_ADD },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	static union bpf_attr load;

	load.prog_type = BPF_PROG_TYPE_TRACING;
	load.expected_attach_type = BPF_TRACE_FEXIT;
	load.attach_btf_id = btf_id_of(TRACED_FUNCTION);
	load.insns = (uintptr_t)code;
	load.insn_cnt = COUNT_OF(code);
	load.license = (uintptr_t)"GPL";
	return bpf(BPF_PROG_LOAD, &load);
}

/* Requests are static, since every byte of the union that is not set must be zero. */
static void bpf_start(void)
{
	static union bpf_attr map = {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 8, .max_entries = 1,
	};
	static union bpf_attr attach;

	bpf_map = bpf(BPF_MAP_CREATE, &map);
	attach.raw_tracepoint.prog_fd = bpf_load_counter();
	bpf_link = bpf(BPF_RAW_TRACEPOINT_OPEN, &attach);
	close(attach.raw_tracepoint.prog_fd);
}

static long bpf_stop(void)
{
	static union bpf_attr lookup;
	static uint64_t calls;
	static uint32_t key;

	lookup.map_fd = bpf_map;
	lookup.key = (uintptr_t)&key;
	lookup.value = (uintptr_t)&calls;
	bpf(BPF_MAP_LOOKUP_ELEM, &lookup);
	close(bpf_link);
	close(bpf_map);
	return calls;
}

const struct other_tracer other_tracers[OTHER_TRACERS] = {
	{ "function_graph", graph_available, graph_start, graph_stop },
	{ "kretprobes", kretprobe_available, kretprobe_start, kretprobe_stop },
	{ "BPF", bpf_available, bpf_start, bpf_stop },
};
