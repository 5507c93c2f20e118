#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Instrumented code reaches the tracer however it was linked or loaded, or the report says so.
# runs: once

. "$(dirname "$0")/../lib.sh"

outcome()
{
	echo "$status $(calls work) $(query -c .lost)"
}

cat >work.c <<'END'
#include <unistd.h>
void work(void) { (void)!write(1, "", 0); }
void entry(void) { work(); work(); (void)!write(1, "done\n", 5); }
END
cat >hooks.c <<'END'
#include <stdio.h>
#define PLAIN __attribute__((no_instrument_function))
static int entries;
PLAIN void __cyg_profile_func_enter(void *function, void *caller) { entries++; }
PLAIN void __cyg_profile_func_exit(void *function, void *caller) {}
PLAIN __attribute__((destructor)) static void tell(void) { printf("%d entries\n", entries); }
END
cat >load.c <<'END'
#define _GNU_SOURCE
#include <dlfcn.h>
int main(int argc, char **argv)
{
	int flags = argv[1][1] == 'n' ? RTLD_NOW : RTLD_LAZY;
	void *library = argv[1][0] == 'm' ? dlmopen(LM_ID_NEWLM, argv[2], flags) :
			dlopen(argv[2], flags | (argv[1][0] == 'd' ? RTLD_DEEPBIND : 0));

	((void (*)(void))dlsym(library, "entry"))();
	return 0;
}
END
echo 'void entry(void); int main(void) { entry(); return 0; }' >main.c
gcc -finstrument-functions -fPIC -c work.c
gcc -fPIC -c main.c hooks.c
mkdir lib
# shellcheck disable=SC2016 # That is the loader's variable.
gcc -o load load.c -ldl -Wl,-rpath,'$ORIGIN/lib'
gcc -shared -o lib/plain.so work.o
gcc -shared -o lib/symbolic.so work.o -Wl,-Bsymbolic,-z,now
libktau=(-L"$KTAU_BUILD/lib" "-Wl,-rpath,$KTAU_BUILD/lib" "-Wl,--no-as-needed" -lktau)

for how in "pl plain.so" "dl plain.so" "dn plain.so" "dl symbolic.so"; do
	# shellcheck disable=SC2086 # These are two words.
	measure --functions --io -- ./load $how
	is "a plug-in ($how), with its I/O" "$(outcome) $(bytes stdout)" "0 2 {} 0/5"
done
measure --functions -- ./load ml plain.so
is "another namespace is counted" "$out $(lost dlmopen_calls)" "done 1"

gcc -o late main.o work.o -Wl,--no-as-needed -lc "${libktau[@]}"
measure_alone ./late
is "libktau after libc" "$(outcome)" "0 2 {}"
gcc -shared -o lib/linked.so work.o "${libktau[@]}"
measure_alone ./load pl linked.so
is "libktau that only a plug-in links" "$(outcome)" "0 2 {}"

gcc -shared -o lib/hooks.so hooks.o
gcc -o hooked main.o work.o "$PWD/lib/hooks.so"
measure -- ./hooked
is "a library's hooks are called too" "${out#*$'\n'} $(outcome)" "3 entries 0 2 {}"

gcc -o own main.o work.o hooks.o
measure -- ./own
is "the program's own hooks stay its own" "${out#*$'\n'} $(outcome)" '3 entries 0 0 {"unreached_functions":1}'
gcc -shared -o lib/bound.so work.o hooks.o -Wl,-Bsymbolic-functions
gcc -shared -fPIC -fvisibility=hidden -o lib/hidden.so work.o hooks.c
for library in bound hidden; do
	measure --functions -- ./load pl $library.so
	is "and so do a library's $library hooks" "${out#*$'\n'} $(lost unreached_functions)" "3 entries 1"
done

gcc -static -o static main.o work.o
measure -- ./static
is "a static program without libktau" "$(lost unwrapped_programs)" 1

measure --functions -- true
is "--functions where nothing is instrumented" "$(query -c .lost)" '{"no_functions":1}'
measure --mpi -- true
is "--mpi where no MPI is seen" "$(query -c .lost)" '{"no_mpi":1}'
measure_alone LD_PRELOAD="$KTAU_BUILD/lib/libktau-gasp.so" true
is "a GASP tool that is never called" "$(query -c .lost)" '{"no_gasp":1}'

finish
