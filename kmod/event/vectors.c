// SPDX-License-Identifier: GPL-2.0
/*
 * A hypervisor's own interrupts, such as the timer of Hyper-V, have no tracepoint,
 * so their time would count as user. A kretprobe on each handler takes its place.
 * It fires for every task, since an idle CPU's interrupt can be a thread's waker.
 */

#include <linux/module.h>
#include <asm/hypervisor.h>

#include "event.h"
#include "probe/probes.h"

#define KTAU_MAX_VECTORS	8

/* Set at load. Only @probe changes later, under the mutex of the tracepoints. */
struct ktau_vector {
	struct kretprobe probe;
	unsigned long handler;
	struct ktau_who who;
};

static struct ktau_vector ktau_vectors[KTAU_MAX_VECTORS];
static unsigned int ktau_nr_vectors;

static char *vectors[KTAU_MAX_VECTORS];
static int nr_named;
module_param_array(vectors, charp, &nr_named, 0444);
MODULE_PARM_DESC(vectors, "Interrupts without a tracepoint, as NAME in __sysvec_NAME (default: the hypervisor's)");

static struct ktau_who *ktau_vector_who(struct kretprobe_instance *instance)
{
	struct kretprobe *probe = get_kretprobe(instance);

	return probe ? &container_of(probe, struct ktau_vector, probe)->who : NULL;
}

static int ktau_vector_enter(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	ktau_on_vector_entry(ktau_vector_who(instance), 0);
	return 0;
}

static int ktau_vector_leave(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	ktau_on_vector_exit(ktau_vector_who(instance) ?: (void *)&ktau_unknown, 0);
	return 0;
}

static void ktau_vectors_disarm(unsigned int count)
{
	struct kretprobe *probes[KTAU_MAX_VECTORS];
	unsigned int i;

	for (i = 0; i < count; i++)
		probes[i] = &ktau_vectors[i].probe;
	unregister_kretprobes(probes, count);
}

void ktau_vectors_unhook(void)
{
	ktau_vectors_disarm(ktau_nr_vectors);
}

int ktau_vectors_hook(void)
{
	unsigned int i;
	int err;

	for (i = 0; i < ktau_nr_vectors; i++) {
		struct ktau_vector *v = &ktau_vectors[i];

		v->probe = (struct kretprobe){
			.kp.addr = (kprobe_opcode_t *)v->handler,
			.entry_handler = ktau_vector_enter,
			.handler = ktau_vector_leave,
			.maxactive = num_possible_cpus(),
		};
		err = register_kretprobe(&v->probe);
		if (err) {
			ktau_vectors_disarm(i);
			return err;
		}
	}
	return 0;
}

/* Returns whether the kernel has a handler of that name. */
static bool __init ktau_vector_add(const char *name)
{
	struct ktau_vector *v = &ktau_vectors[ktau_nr_vectors];
	struct ktau_symbol *handler;
	char symbol[64];

	snprintf(symbol, sizeof(symbol), "__sysvec_%s", name);
	mutex_lock(&ktau_mutex);
	handler = ktau_symbol_by_name("vmlinux", symbol);
	mutex_unlock(&ktau_mutex);
	if (!handler)
		return false;
	v->handler = handler->ip - handler->offset;
	v->who = (struct ktau_who){ .kind = KTAU_CULPRIT_VECTOR, .public = true };
	snprintf(v->who.name.text, sizeof(v->who.name.text), "%s", name);
	ktau_nr_vectors++;
	return true;
}

/* A kernel that lacks a hypervisor's handler does not use that interrupt. */
int __init ktau_vectors_init(void)
{
	int i;

	for (i = 0; i < nr_named; i++) {
		if (!ktau_vector_add(vectors[i])) {
			pr_err("vectors: this kernel has no handler __sysvec_%s\n", vectors[i]);
			return -EINVAL;
		}
	}
	if (nr_named)
		return 0;
	if (hypervisor_is_type(X86_HYPER_MS_HYPERV)) {
		ktau_vector_add("hyperv_stimer0");
		ktau_vector_add("hyperv_callback");
	} else if (hypervisor_is_type(X86_HYPER_XEN_HVM)) {
		ktau_vector_add("xen_hvm_callback");
	}
	return 0;
}
