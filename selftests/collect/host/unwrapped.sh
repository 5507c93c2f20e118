#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# A program that cannot load the wrappers runs without them, and the report says so.

. "$(dirname "$0")/../../lib/recording.sh"

cat >hello.c <<'END'
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc > 1 && !access(argv[1], X_OK) && argv[1][0] == '/')
		execv(argv[1], argv + 1);
	return puts("hello") < 0;
}
END
cc=${CC:-cc}
$cc hello.c -o usual
$cc -static hello.c -o static

# A copy of the loader that claims to be old.
loader=$(readelf -l usual | sed -n 's/.*interpreter: \(.*\)]/\1/p')
LC_ALL=C sed 's/ release version 2\.[0-9][0-9]/ release version 2.17/' "$loader" >ld-old.so
chmod +x ld-old.so
$cc hello.c -o old -Wl,--dynamic-linker="$PWD/ld-old.so"
count=0

# unwrapped NAME OUTPUT 'PROGRAM:REASON...' ARGUMENT...
unwrapped()
{
	record run$((++count)) "${@:4}"
	is "$1: it runs as it does alone" \
		"$status ${out//$'\n'/ } $(matches -vE 'recorded in|time is missing|no MPI seen' <<<"$err")" "0 $2 "
	recorded "and the report says how" "
		([.unwrapped_programs[] | .program + \":\" + .reason] | sort | join(\" \")) == \"$3\" and
		.complete and (.lost.unwrapped_programs // 0) == ([.unwrapped_programs[].count] | add // 0)"
}

unwrapped "a usual program" hello "" --io ./usual
unwrapped "a static one" hello static:static --io ./static
like "in words" "$(ktau report run$count)" 'static ran unwrapped, because .*statically'
unwrapped "its child" hello static:static --io ./static "$PWD/usual"
recorded "is wrapped" 'calls("write()") == 1'
unwrapped "a static one with libktau" "done" "" --functions subject-static calls 1
unwrapped "an older glibc" hello old:old_glibc --io ./old
unwrapped "its loader, run by name" hello ld-old.so:old_glibc --functions ./ld-old.so ./usual

if grep -q ' release version 2\.17' ld-old.so; then
	mkdir -p site/bin
	cp "$KTAU_BUILD/bin/ktau" site/bin
	cp -a "$KTAU_BUILD/lib" site
	LC_ALL=C sed -i 's/ release version 2\.[0-9][0-9]/ release version 2.17/' site/lib/ktau/libktau-preload-io.so
	PATH=$PWD/site/bin:$PATH unwrapped "libraries that were built for that glibc" hello "" --io ./old
	recorded "wrap it" 'calls("write()") == 1'
else
	skip "libraries that were built for that glibc" "this loader does not name its version"
fi

unwrapped "a cleared environment" hello usual:environment --io env -i ./usual
unwrapped "every way to start a child" "hello hello hello hello hello hello done" \
	"(a descriptor):old_glibc old:old_glibc" --io env PATH="$PWD:$PATH" confined-plain \
	spawn old vfork ./old fexecve ./old system ./old popen old system 'bash -c "./old; true"'
recorded "each is counted" '.lost.unwrapped_programs == 6'

record others --io env LD_PRELOAD="libm.so.6:$KTAU_BUILD/lib/libktau-io.so" ./old "$(command -v printenv)" \
	LD_PRELOAD
is "other preloaded libraries stay" "$out" libm.so.6

if [ -x /usr/lib32/libc.so.6 ]; then
	unwrapped "another word size" GNU libc.so.6:other_machine --io \
		sh -c '/usr/lib32/libc.so.6 | sed -n "1s/ .*//p"'
else
	skip "another word size" "there is no 32-bit glibc"
fi

if command -v musl-gcc >/dev/null; then
	musl-gcc hello.c -o musl
	echo "#!$PWD/musl -" >inner && echo "#! $PWD/inner" >script && chmod +x inner script
	for wrapper in --io --functions --mpi; do
		unwrapped "musl under $wrapper" hello musl:other_libc $wrapper ./musl
		unwrapped "as a shell's child" hello musl:other_libc $wrapper dash -c './musl; true'
	done
	unwrapped "as an interpreter's interpreter" hello script:other_libc --io ./script
	unwrapped "under a static parent" hello static:static --io ./static "$PWD/musl"
	run env KTAU_RECORD=1 LD_PRELOAD="$KTAU_BUILD/lib/libktau-io.so" dash -c './musl; true'
	is "and with the wrapper preloaded by hand" "$status $out" "0 hello"
else
	skip "musl" "there is no musl-gcc"
fi

finish
