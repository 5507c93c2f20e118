# SPDX-License-Identifier: GPL-2.0
#
# Another program for the model of history.mk, which make reads before this file.

$(O)/obj/selftests/history/scenes.o: flags := $(test_cppflags)

programs: $(O)/selftests/history/scenes
$(O)/selftests/history/scenes: $(O)/obj/selftests/history/scenes.o $(model_objects) $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs) $(tool_libs) $(modelled:%=-Wl,--wrap=%)
