// SPDX-License-Identifier: MIT
/* System calls on the CPU. All short ones are one finding, and each long one is its own. */
#include "internal.h"

#define LONG_CALL_NS	500000

bool findings_syscall_rule(struct search *s, struct charge *c)
{
	const struct rd_cell *event = c->cell;
	const struct rd_row *all = rd_usage_get(&c->thread->usage, event);

	if (event->kind != RD_SYSCALL && event->kind != RD_FUNCTION &&
	    !rd_is_builtin(event, RD_EXTRA(TASK_WORK)) && !rd_is_builtin(event, RD_EXTRA(SIGNAL)) &&
	    !rd_is_builtin(event, RD_EXTRA(WORKER)))
		return false;
	if (all->excl_ns / MAX(all->calls, 1) >= LONG_CALL_NS)
		c->group = event;
	else if (event->kind != RD_SYSCALL)
		c->calls = 0;
	return charge_as(c, FINDING_SYSCALLS, event->name);
}

bool findings_is_fork(const char *name)
{
	return is_one_of(name, "sys_clone", "sys_clone3", "sys_fork");
}

static bool moves_bytes(const char *name)
{
	return is_one_of(name, "sys_read", "sys_write", "sys_pread64", "sys_pwrite64", "sys_readv",
			 "sys_writev", "sys_sendto", "sys_recvfrom", "sys_sendmsg", "sys_recvmsg");
}

static const char *advice(const char *name, bool is_long)
{
	if (findings_is_fork(name) && is_long)
		return "A fork takes longer the more memory a process has: fork less often, or use posix_spawn() or huge pages.";
	if (findings_is_fork(name) || is_one_of(name, "sys_execve", "sys_vfork", "sys_exit_group"))
		return "Start fewer processes or threads.";
	if (is_long)
		return "To see what it does there, select kernel functions with -e, and use --tree.";
	if (moves_bytes(name))
		return "Move more bytes in each call, as with a larger buffer.";
	if (is_one_of(name, "sys_sched_yield", "sys_futex"))
		return "Hand work over less often, and do not wait by yielding.";
	return "Make fewer of them: keep their results, or batch them.";
}

void findings_describe_syscalls(struct search *s, struct group *g, GString *text)
{
	uint64_t calls = MAX(g->calls, 1);

	if (g->key)
		g_string_append_printf(text, "on the CPU in %s call%s of %s%s", text_count(calls).s,
				       PLURAL(calls), findings_call_name(g->key),
				       findings_is_fork(((const struct rd_cell *)g->key)->name) ?
				       " (a fork)" : "");
	else
		g_string_append_printf(text, "on the CPU in %s system call%s", text_count(calls).s,
				       PLURAL(calls));
	if (calls > 1)
		g_string_append_printf(text, ", of %s on average", text_duration(g->ns / calls).s);
	if (!g->key)
		findings_say_object(g, "in", text);
	findings_say_where(s, g, text);
	g_string_append_printf(text, " %s", advice(g->object, g->key));
}
