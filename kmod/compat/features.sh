#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: features.sh Module.symvers CC [FLAG...]
#
# Print a macro for each feature that the kernel has. Stable and enterprise kernels take backports,
# so a version number would not tell.

set -eu
symvers=$1
shift

# compiles HEADER STATEMENT CC...
compiles()
{
	header=$1 statement=$2
	shift 2
	printf '#include <linux/kernel.h>\n#include <%s>\nvoid f(void);\nvoid f(void) { %s }\n' \
		"$header" "$statement" |
		"$@" -DKBUILD_MODNAME='"ktau"' -Wno-error -Werror=implicit-function-declaration \
			-Werror=incompatible-pointer-types -fsyntax-only -x c -
}

# feature MACRO HEADER STATEMENT CC...: the statement compiles.
feature()
{
	macro=$1
	shift
	if compiles "$@" 2>/dev/null; then
		echo "#define $macro"
	fi
}

# exported MACRO SYMBOL: a module may use the symbol.
exported()
{
	if grep -q "	$2	" "$symvers"; then
		echo "#define $1"
	fi
}

# A broken compiler or missing headers must not pass for a kernel that has no features.
if ! compiles linux/sched.h 'schedule();' "$@" || [ ! -s "$symvers" ]; then
	echo "ktau: cannot test the kernel's features; install its headers, with $symvers" >&2
	exit 1
fi

feature HAVE_EXEC_STATE linux/sched/exec_state.h '(void)current->exec_state->dumpable;' "$@"
feature HAVE_FILE_USER_PATH linux/fs.h '(void)file_user_path(NULL);' "$@"
feature HAVE_FTRACE_REGS linux/ftrace.h '(void)ftrace_get_regs(NULL);' "$@"
feature HAVE_GET_KRETPROBE linux/kprobes.h '(void)get_kretprobe(NULL);' "$@"
feature HAVE_INODE_GET_MTIME linux/fs.h '(void)inode_get_mtime(NULL);' "$@"
feature HAVE_NEWTASK_U64 trace/events/task.h \
	'void (*probe)(void *, struct task_struct *, u64) = 0; check_trace_callback_type_task_newtask(probe);' "$@"
feature HAVE_RB_ADD linux/rbtree.h '(void)rb_add;' "$@"
feature HAVE_SWITCH_PREV_STATE trace/events/sched.h 'trace_sched_switch(0, NULL, NULL, 0);' "$@"
feature HAVE_SYSCORE linux/syscore_ops.h 'register_syscore(NULL);' "$@"
feature HAVE_TASK_STATE linux/sched.h '(void)current->__state;' "$@"
feature HAVE_VMA_ITERATOR linux/mm.h '(void)vma_next(NULL);' "$@"
feature HAVE_VM_FLAGS_MOD linux/mm.h 'vm_flags_mod(NULL, 0, 0);' "$@"

exported HAVE_DFL_WQ system_dfl_wq
exported HAVE_FTRACE_FREE_FILTER ftrace_free_filter
exported HAVE_KMALLOC_SIZE_ROUNDUP kmalloc_size_roundup
exported HAVE_KTIME_GET_SNAPSHOT_ID ktime_get_snapshot_id
exported HAVE_SET_ACTIVE_MEMCG int_active_memcg
exported HAVE_STACK_TRACE_SAVE_TSK stack_trace_save_tsk

# The ftrace engine needs x86's hints for IBT, a function's arguments, and many filters set at once.
if compiles asm/ibt.h '(void)CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS;' "$@" 2>/dev/null; then
	exported KTAU_FTRACE_ENGINE ftrace_set_filter_ips
fi
