# SPDX-License-Identifier: GPL-2.0
#
# make -C /lib/modules/$(uname -r)/build M=$PWD modules

obj-m := ktau.o

ktau-y := $(addprefix kmod/, \
	access.o account.o allow.o attach.o calls.o clock.o cost.o cost_target.o cover.o culprits.o \
	device.o engine.o engine_kretprobe.o ftrace_filter.o inherit.o irq.o main.o mapping.o \
	netlink.o paths.o probes.o query.o quota.o ring.o sched.o slowest.o snapshot.o stream.o \
	symbols.o syscalls.o task.o task_work.o tracepoints.o watch.o)
ktau-$(CONFIG_X86_64) += $(addprefix kmod/,engine_ftrace.o trampoline.o vectors.o)

ccflags-y += -I$(src)/include/uapi -I$(obj)/kmod/generated -D'pr_fmt(fmt)="ktau: " fmt'
ccflags-y += -include $(src)/kmod/compat/compat.h
asflags-y += -I$(obj)/kmod/generated

# Probes must not fire in the code that serves them.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
CFLAGS_kmod/cost_target.o := $(CC_FLAGS_FTRACE)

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

$(obj)/kmod/generated/syscall_tables.h: $(src)/kmod/syscall_tables.sh FORCE
	$(call if_changed,syscalls)
$(obj)/kmod/generated/features.h: $(src)/kmod/compat/features.sh FORCE
	$(call if_changed,features)

$(obj)/kmod/syscalls.o: $(obj)/kmod/generated/syscall_tables.h
$(addprefix $(obj)/,$(ktau-y)): $(obj)/kmod/generated/features.h

targets += kmod/generated/syscall_tables.h kmod/generated/features.h
clean-files += kmod/generated
