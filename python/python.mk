# SPDX-License-Identifier: MIT
#
# libktau-python and the hooks that it loads, for "ktau run --python"; and the module ktau.
# They keep to Python's stable ABI, so the headers of any version from 3.9 on serve for all.
#
#   PYTHON=PROGRAM   whose headers are used. These parts are left out if it has none.
#   PYTHONDIR=DIR    where make install puts the module, below PREFIX

PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
python_include := $(shell $(PYTHON) -Ic 'import sys, sysconfig; \
			  sys.version_info < (3, 9) or print(sysconfig.get_path("include"))' 2>/dev/null)
# Debian's header includes one for the target, which a cross compiler may lack.
have_python := $(if $(python_include),$(shell $(CC) $(CPPFLAGS) $(CFLAGS) -E -x c /dev/null \
			  -include $(python_include)/pyconfig.h >/dev/null 2>&1 && \
			  test -f $(python_include)/Python.h && echo 1))
without_python := the support for Python: $(PYTHON) has no headers of version 3.9 or later for this compiler
left_out += $(if $(have_python),,without_python)

python_cppflags := $(addprefix -isystem ,$(python_include)) -DPy_LIMITED_API=0x03090000 \
		   -DPY_SSIZE_T_CLEAN
python_lib := $(O)/lib/libktau-python.so
python_hooks := $(O)/lib/ktau/python-hooks.so
# With its parent in PYTHONPATH, this is the module as it would be installed.
python_package := $(O)/lib/python3/site-packages/ktau
python_files := $(wildcard python/ktau/*.py python/ktau/*.pyi python/ktau/py.typed)
python_module := $(python_package)/_ktau.abi3.so $(python_files:python/ktau/%=$(python_package)/%)

$(call objects,$(wildcard python/*.c python/*/*.c)): flags := $(wrap_flags) $(python_cppflags)

$(python_lib): private wrapper_ldflags := -Wl,--auxiliary=$(SONAME)
$(python_lib): $(call objects,python/preload.c) $(shared_lib)
	$(link_wrapper)

# The interpreter has the symbols that these two lack.
$(python_hooks): $(call objects,$(wildcard python/hooks/*.c) $(wrap)/functions/patterns.c) $(shared_lib)
	$(call step,LD)
	$(Q)$(link) -shared -Wl,-z,nodelete,-z,now $^ $(LDLIBS)

# A wheel has libktau beside the module. The loader looks for it only if it is not loaded yet.
PYTHON_RUNPATH := $$ORIGIN/../../..
$(python_package)/_ktau.abi3.so: $(call objects,$(wildcard python/extension/*.c)) $(shared_lib)
	$(call step,LD)
	$(Q)$(link) -shared -Wl,-z,now -Wl,-rpath,'$(PYTHON_RUNPATH)' $^

$(python_package)/%: python/ktau/%
	$(Q)mkdir -p $(@D) && cp $< $@

# The directory within PREFIX that Python searches, or else the one that it would if it were there.
PYTHONDIR ?= $(shell $(PYTHON) -I python/site_directory.py '$(subst ','\'',$(PREFIX))')

ifneq ($(have_python),)
libs: $(python_lib) $(python_hooks) $(python_module)
installs += LIBDIR:$(python_lib) LIBDIR/ktau:$(python_hooks)
installs += $(if $(filter %install,$(MAKECMDGOALS)),$(addprefix PREFIX/$(PYTHONDIR)/ktau:,$(python_module)))
endif
