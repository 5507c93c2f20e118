# SPDX-License-Identifier: GPL-2.0
#
# NAME.c is built by both compilers, as NAME-gcc and NAME-clang. The tests need their lines, so the
# options of the build do not apply.

omp_tests := $(O)/selftests/openmp
# Clang 14 warns of a comparison that it makes up for a taskloop.
omp_flags := -O2 -g -fopenmp -D_GNU_SOURCE $(filter -W%,$(warnings)) -Wno-sign-compare
omp_compilers := gcc $(if $(omp_tools_h),clang)
omp_programs := $(foreach c,$(omp_compilers),$(patsubst %,$(omp_tests)/%-$(c),constructs nesting loads))

programs: $(omp_programs) $(if $(fortran_lib),$(omp_tests)/constructs-gfortran) \
	  $(addprefix $(omp_tests)/,check load cpus.so tool.so) \
	  $(if $(filter mpich,$(mpi_flavours)),$(omp_tests)/loads-mpich)
bench-programs: $(omp_compilers:%=$(O)/selftests/bench/openmp-%)

define omp_compiler
$(omp_tests)/%-$(1): selftests/openmp/%.c
	$$(call step,CC)
	$(Q)$(1) $(omp_flags) -o $$@ $$<

$(O)/selftests/bench/openmp-$(1): selftests/bench/openmp.c
	$$(call step,CC)
	$(Q)$(1) $(omp_flags) -o $$@ $$<
endef

$(foreach c,$(omp_compilers),$(eval $(call omp_compiler,$(c))))

$(omp_tests)/constructs-gfortran: selftests/openmp/constructs.f90
	$(call step,FC)
	$(Q)$(FC) -O2 -fno-inline -g -fopenmp -J$(@D) -o $@ $<

$(omp_tests)/loads-mpich: selftests/openmp/loads.c
	$(call step,CC)
	$(Q)gcc $(omp_flags) -DWITH_MPI $(mpi_cflags_mpich) -o $@ $< $(mpi_libs_mpich)

$(omp_tests)/load: selftests/openmp/load.c
	$(call step,CC)
	$(Q)$(CC) -D_GNU_SOURCE -fPIC -o $@ $< $(LDLIBS)

$(omp_tests)/%.so: selftests/openmp/%.c
	$(call step,CC)
	$(Q)$(CC) -fPIC -shared -o $@ $<

$(call objects,selftests/openmp/check.c): flags := -Iselftests $(tool_cppflags)
$(omp_tests)/check: $(call objects,selftests/openmp/check selftests/report/invariants tools/ktau/util/text \
		$(wildcard $(addprefix tools/ktau/analysis/,processes/*.c tree.c wall_time.c))) $(internal_lib)
	$(call step,LD)
	$(Q)$(link) $^ $(package_libs)
