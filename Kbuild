# SPDX-License-Identifier: GPL-2.0
#
# make -C /lib/modules/$(uname -r)/build M=$PWD modules

obj-m := ktau.o

# A folder may use only those above it in this list.
ktau-y := $(addprefix kmod/core/,account.o culprits.o paths.o ring.o slowest.o stalls.o \
	  tally.o waits.o)
ktau-y += $(addprefix kmod/task/,clock.o memory.o suspend.o task.o task_work.o)
ktau-y += $(addprefix kmod/probe/,calls.o cost.o cost_target.o engine.o engine_kretprobe.o \
	  ftrace_filter.o ftrace_ops.o probes.o symbols.o syscalls.o)
ktau-y += $(addprefix kmod/event/,history.o irq.o objects.o queue.o requests.o sched.o \
	  sites.o sleep.o start.o throttle.o)
ktau-y += $(addprefix kmod/watch/,access.o allow.o attach.o changed.o cover.o describe.o ids.o inherit.o \
	  names.o program.o quota.o ring_pages.o sample.o snapshot.o snapshot_waits.o stream.o \
	  subtree.o subtree_members.o subtree_missed.o subtree_notices.o tracepoints.o watch.o)
ktau-y += $(addprefix kmod/control/,device.o mapping.o netlink.o query.o)
ktau-y += kmod/main.o
ktau-$(CONFIG_X86_64) += kmod/probe/engine_ftrace.o kmod/probe/trampoline.o kmod/event/vectors.o

ccflags-y += -I$(src)/include/uapi -I$(src)/kmod -I$(obj)/kmod/generated -D'pr_fmt(fmt)="ktau: " fmt'
ccflags-y += -include $(src)/kmod/compat/compat.h
asflags-y += -I$(src)/kmod -I$(obj)/kmod/generated

# Probes must not fire in the code that serves them.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
CFLAGS_kmod/probe/cost_target.o := $(CC_FLAGS_FTRACE)

# Only the tests ask for this, which adds the parameter drop_exits.
ifeq ($(KTAU_FAULT_INJECTION),1)
ktau-y += kmod/probe/drop_exits.o
ccflags-y += -DKTAU_FAULT_INJECTION
endif

ifdef CONFIG_X86_64
syscall_headers := native=asm/unistd_64.h ia32=asm/unistd_32.h x32=asm/unistd_x32.h
else
syscall_headers := native=uapi/asm/unistd.h
endif

kernel_cc = $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS)

quiet_cmd_syscalls = GEN     $@
      cmd_syscalls = mkdir -p $(@D) && $(CONFIG_SHELL) $< '$(syscall_headers)' $(kernel_cc) >$@
quiet_cmd_features = GEN     $@
      cmd_features = mkdir -p $(@D) && $(CONFIG_SHELL) $< $(objtree)/Module.symvers \
		     $(kernel_cc) $(KBUILD_CFLAGS) -DMODULE >$@

$(obj)/kmod/generated/syscall_tables.h: $(src)/kmod/probe/syscall_tables.sh FORCE
	$(call if_changed,syscalls)
$(obj)/kmod/generated/features.h: $(src)/kmod/compat/features.sh FORCE
	$(call if_changed,features)

$(obj)/kmod/probe/syscalls.o: $(obj)/kmod/generated/syscall_tables.h
$(addprefix $(obj)/,$(ktau-y)): $(obj)/kmod/generated/features.h

targets += kmod/generated/syscall_tables.h kmod/generated/features.h
clean-files += kmod/generated
