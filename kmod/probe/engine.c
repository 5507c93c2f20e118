// SPDX-License-Identifier: GPL-2.0
/* The choice of engine, which is made once, at load. */

#include <linux/module.h>

#include "engine.h"

const struct ktau_engine *ktau_engine;

static char *engine;
module_param(engine, charp, 0444);
MODULE_PARM_DESC(engine, "ftrace (the default where it works and is safe) or kretprobe");

/* Why the ftrace engine cannot work here, or NULL. */
static const char *ktau_why_no_ftrace(void)
{
#if !defined(CONFIG_X86_64)
	return "the ftrace engine is for x86-64 only";
#elif !defined(KTAU_FTRACE_ENGINE)
	return "this kernel's ftrace lacks what came with Linux 5.18";
#else
	if (boot_cpu_has(X86_FEATURE_XENPV))
		return "a paravirtualized Xen guest cannot turn interrupts off by itself";
	return NULL;
#endif
}

/* Why the ftrace engine is not the default here, or NULL. */
static const char *ktau_why_kretprobe(void)
{
	if (!ktau_why_no_ftrace() && KTAU_TRAMPOLINE_MISLEADS_LIVEPATCH)
		return "this kernel has live patching without the ORC unwinder, and the ftrace engine would hide callers from a live patch";
	return ktau_why_no_ftrace();
}

static int ktau_why_set(const char *text, const struct kernel_param *param)
{
	return -EPERM;
}

static int ktau_why_get(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "%s\n", ktau_why_kretprobe() ?: "");
}

static const struct kernel_param_ops ktau_why_ops = {
	.set = ktau_why_set,
	.get = ktau_why_get,
};
module_param_cb(why_kretprobe, &ktau_why_ops, NULL, 0444);
MODULE_PARM_DESC(why_kretprobe, "Read only: why kretprobe is the default engine here, if it is");

int __init ktau_engine_choose(void)
{
	if (!engine)
		engine = ktau_why_kretprobe() ? "kretprobe" : "ftrace";
	if (sysfs_streq(engine, "kretprobe")) {
		ktau_engine = &ktau_kretprobe_engine;
		return 0;
	}
	if (!sysfs_streq(engine, "ftrace")) {
		pr_err("there is no engine \"%s\"; choose ftrace or kretprobe\n", engine);
		return -EINVAL;
	}
	if (ktau_why_no_ftrace()) {
		pr_err("%s; leave out engine=ftrace\n", ktau_why_no_ftrace());
		return -EINVAL;
	}
#ifdef KTAU_FTRACE_ENGINE
	ktau_engine = &ktau_ftrace_engine;
#endif
	return 0;
}
