#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Functions have the right names, however the program was built, stripped or started.
# runs: once

. "$(dirname "$0")/../lib.sh"

build()
{
	"$1" -finstrument-functions "${@:2}" 2>build.err || diag "$(<build.err)"
}

# Each region with its calls.
regions()
{
	query '[.threads[].regions[1:][]] | group_by(.name) | map("\(.[0].name):\(map(.calls) | add)") | join(" ")'
}

mkdir one two
for part in one:3 two:5; do
	echo "static __attribute__((noinline)) void helper(void) { __asm__(\"# $part\"); }
	      void ${part%:*}(void) { for (int i = 0; i < ${part#*:}; i++) helper(); }" >"${part%:*}/util.c"
done
echo 'void one(void), two(void); int main(void) { one(); two(); return 0; }' >main.c
numbered="helper [util.c #1]:3 helper [util.c #2]:5 main:1 one:1 two:1"

for compiler in gcc clang; do
	build $compiler -g -o app main.c one/util.c two/util.c
	measure -- ./app
	is "$compiler: namesakes in files of one name" "$(regions)" "$numbered"
done
for flags in "gcc -flto" "gcc -flto -flto-partition=max" "clang -flto" "clang -flto=thin -fuse-ld=lld" \
	"clang -funique-internal-linkage-names"; do
	if [[ $flags == clang* ]] && is_older clang 12; then
		skip "$flags" "Clang is older than 12"
		continue
	fi
	rm -f lto
	# shellcheck disable=SC2086 # These are several words.
	build $flags -O2 -o lto main.c one/util.c two/util.c
	measure --include helper -- ./lto
	like "$flags: --include finds both" "$(regions)" \
		'^helper(\(\))? \[[^]]*#1\]:(3 .*#2\]:5|5 .*#2\]:3)$'
	measure --exclude helper -- ./lto
	is "and --exclude" "$(regions)" "main:1 one:1 two:1"
done

cat >clones.c <<'END'
static void work(void) {}
static void copy(void) __asm__("work.constprop.0.isra.0");
static void copy(void) {}
static void piece(void) __asm__("lone.part.0");
static void piece(void) {}
static void body(void) __asm__("work._omp_fn.1");
static void body(void) {}
int main(void) { work(); copy(); piece(); body(); return 0; }
END
build gcc -o clones clones.c
measure -- ./clones
is "a clone is its original" "$(regions)" "lone:1 main:1 work:2 work._omp_fn.1:1"

cat >steps.f90 <<'END'
module solver
contains
  subroutine relax()
    call step()
  contains
    subroutine step()
    end subroutine
  end subroutine
end module
program steps
  use solver
  call relax()
  call inner()
  call step()
  call step()
contains
  subroutine step()
  end subroutine
  subroutine inner()
  end subroutine
end program
END
build gfortran -o steps steps.f90
measure --include step,inner,Relax -- ./steps
like "Fortran's internal and module procedures" "$(regions)" \
	'^inner:1 solver::relax:1 step \[steps.f90 #1\]:(1 .*#2\]:2|2 .*#2\]:1)$'

for part in one two; do
	build gcc -shared -fPIC -o $part/lib$part.so $part/util.c
	cp $part/lib$part.so $part/plugin.so
done
gcc -o shared main.c "$PWD"/one/libone.so "$PWD"/two/libtwo.so
measure -- ./shared
is "namesakes in two libraries, of a program that is not instrumented" "$(regions)" \
	"helper [libone.so]:3 helper [libtwo.so]:5 one:1 two:1"

cat >load.c <<'END'
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
	for (argv++; *argv; argv += 2) {
		void *library = dlopen(argv[0], RTLD_LAZY);

		if (getenv("REMOVE"))
			unlink(argv[0]);
		((void (*)(void))dlsym(library, argv[1]))();
	}
	return 0;
}
END
gcc -o load load.c -ldl
here=$(realpath .)
measure --functions -- sh -c './load one/plugin.so one two/plugin.so two; ./load two/plugin.so two'
is "and in libraries of one name, whichever a process loads first" "$(regions)" \
	"helper [$here/one/plugin.so]:3 helper [$here/two/plugin.so]:10 one:1 two:2"
run ktau export --format folded -o -
like "an export has those names" "$out" 'two;helper \[[^]]*two/plugin.so\]'
measure --functions -- sh -c './load one/plugin.so one; ./load one/libone.so one'
is "a copy of a library is that library" "$(regions)" "helper:6 one:2"
REMOVE=1 measure --functions -- ./load one/plugin.so one
is "a library that is removed as soon as it is loaded" "$(regions)" "helper:3 one:1"

loader=$(readelf -p .interp app | grep -o '/.*')
ln -s ../app one/link
measure -- "$loader" ./app
is "started through the loader" "$(regions)" "$numbered"
measure --functions -- sh -c './app; one/link'
is "a link is the same program" "$(calls main) $(calls 'helper [util.c #1]')" "2 6"

echo '#include <unistd.h>
      __attribute__((constructor, no_instrument_function)) static void leave(void)
      { _exit(unlink("gone") || symlink("clones", "gone") || chdir("/") ? 1 : main()); }' |
	cat main.c - >gone.c
build gcc -o moving gone.c one/util.c two/util.c
for start in "" "$loader"; do
	rm -f gone && cp moving gone
	measure -- ${start:+"$start"} ./gone
	is "replaced, and in another directory, before its first call (${start:-by itself})" \
		"$status $(regions)" "0 $numbered"
done

addresses='^(bare\+0x[0-9a-f]+:[135] ?){5}$'
for id in sha1 none; do
	rm -rf bin debug && mkdir -p bin/.debug
	build gcc -g -Wl,--build-id=$id -o whole main.c one/util.c two/util.c
	objcopy --only-keep-debug whole bin/bare.debug
	objcopy --strip-all --add-gnu-debuglink=bin/bare.debug whole bin/bare
	ln -sf bin/bare alias
	measure -- ./alias
	is "build id $id: a debug file beside the program" "$(regions)" "$numbered"
	mv bin/bare.debug bin/.debug/
	objcopy --only-keep-debug clones bin/bare.debug
	measure -- bin/bare
	is "or in .debug, past one of another build" "$(regions)" "$numbered"
	mkdir -p "debug/$here/bin" && mv bin/.debug/bare.debug "debug/$here/bin/"
	KTAU_DEBUG_DIRS=/nonexistent:$here/debug measure -- bin/bare
	is "or in a directory of debug files" "$(regions)" "$numbered"
	measure -- bin/bare
	like "the file of another build gives no names" "$(regions)" "$addresses"
done

build gcc -Wl,--build-id=0x0123456789abcdef -o whole main.c one/util.c two/util.c
mkdir -p debug/.build-id/01
objcopy --only-keep-debug whole good.debug
strip -o bare whole
cp good.debug debug/.build-id/01/23456789abcdef.debug
KTAU_DEBUG_DIRS=$here/debug measure -- ./bare
is "a debug file by its build id" "$(regions)" "$numbered"
head -c "$(($(stat -c %s good.debug) - 700))" good.debug >debug/.build-id/01/23456789abcdef.debug
KTAU_DEBUG_DIRS=$here/debug measure -- ./bare
like "one that is cut short is passed over" "$(regions)" "$addresses"

finish
