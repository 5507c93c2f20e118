# SPDX-License-Identifier: GPL-2.0
#
# The real collector, with model.c in place of the device, the clock and the unwinder.

modelled := ktau_device_describe ktau_device_info ktau_device_read ktau_device_changed \
	    ktau_device_attach ktau_device_detach ktau_clock_instant ktau_clock_write file_sync_start
model_sources := selftests/history/model.c selftests/history/service.c
model_objects := $(call objects,$(model_sources) $(wildcard tools/ktau/collector/*.c tools/ktau/history/*.c \
		   tools/ktau/metrics/*.c tools/ktau/util/*.c) $(filter-out %/unwinder.c,$(wildcard tools/ktau/unwind/*.c)))
model_programs := $(O)/selftests/history/generate $(O)/selftests/history/host/history
model_programs += $(O)/selftests/history/host/metrics

$(call objects,$(model_sources) selftests/history/generate.c): flags := $(test_cppflags)

$(model_programs): $(model_objects)
$(model_programs): private LDLIBS += $(internal_lib) $(package_libs) $(tool_libs) $(modelled:%=-Wl,--wrap=%)
$(O)/selftests/history/host/metrics: private LDLIBS += -Wl,--wrap=ktau_device_snapshots

programs: $(O)/selftests/history/generate
$(O)/selftests/history/generate: $(O)/obj/selftests/history/generate.o $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $(filter %.o,$^) $(LDLIBS)
