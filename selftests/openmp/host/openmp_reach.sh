#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # Those are jq's variables.
#
# Runtimes that are loaded late or several at once, and programs that cannot be measured. Each
# behaves as it does alone.
#
# runs: once

. "$(dirname "$0")/../lib.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"

says()
{
	like "$1" "$(ktau report 2>&1 | tr -s ' \n' ' ')" "$2"
}

for name in one two; do
	gcc -O2 -g -fopenmp -fPIC -shared -DNAME=$name -o $name.so "$sources/plugin.c"
done
clang -O2 -g -fopenmp -fPIC -shared -DNAME=llvm -o llvm.so "$sources/plugin.c"
gcc -O2 -g -fopenmp -fPIC -shared -DNAME=own -Wl,-rpath,"$scratch" -o own.so "$sources/plugin.c"
sed 's/libgomp\.so\.1/libgomq.so.1/g' "$(gcc -print-file-name=libgomp.so.1)" >libgomq.so.1
sed -i 's/libgomp\.so\.1/libgomq.so.1/g' own.so

# loads TEST FUNCTIONS ARGUMENT...: each of FUNCTIONS had two teams of three.
loads()
{
	measure --openmp -- "$built/load" "${@:3}"
	is "$1" "$status $out $(query -j '.lost, (.openmp.waits | map(select(.kind == "barrier")) |
		sort_by(.function)[] | " \(.function):\(.calls)")' | tr -d '\n')" \
		"0 $("$built/load" "${@:3}") {}$(for name in $2; do printf ' solve_%s:6' "$name"; done)"
}

loads "a runtime that a plug-in brings" one ./one.so
is "the wrappers do not pass for a runtime" "$out" "0 7"
loads "two copies of GCC's runtime, and LLVM's" "llvm one own" ./one.so ./own.so ./llvm.so
is "are all noted" "$(query -c '[.openmp.runtimes[].library[:7]] | sort')" '["libgomp","libgomq","libomp."]'
loads "likewise if they are bound lazily" "one own" lazy ./own.so ./one.so
loads "and if one becomes global later" "one own" ./own.so global ./one.so
loads "or was so before" "one own" global ./one.so lazy ./own.so
loads "a plug-in in the place of another has its own names" "one two" keep libgomp.so.1 close ./one.so ./two.so

measure --openmp -- python3 -c 'import ctypes; print(ctypes.CDLL("./one.so").plugin_run())'
is "a library under Python" "$out $(kind_calls barrier)" "7 6"

measure --openmp -- "$built/load" deep ./one.so
is "RTLD_DEEPBIND goes around the wrappers" "$out $(lost unseen_openmp)" "0 7 1"
says "and the report says so" 'OpenMP ran unwrapped in 1 process, because one.so calls its runtime directly'

clang -O2 -fopenmp -o with-tool "$sources/constructs.c" "$sources/tool.c"
sum=$("$built/constructs-clang")
for how in "OMP_TOOL_LIBRARIES=$built/tool.so $built/constructs-clang" \
	   "LD_PRELOAD=$built/tool.so $built/constructs-clang" "X=1 ./with-tool"; do
	rm -rf "$KTAU_DIR"
	run env "${how%% *}" ktau run -q --openmp -- "${how#* }"
	load_report
	is "the program's own tool runs: ${how%%=*}" "$out $(query '.openmp.runtimes[].use')" \
		"own tool"$'\n'"$sum other_tool"
done
says "and the report says why KTAU's does not" 'because libomp[^ ]* takes only one tool'

OMP_TOOL=disabled measure --openmp -- "$built/constructs-clang"
is "OMP_TOOL=disabled is obeyed" "$out $(kind_calls parallel)" "$sum 0"
says "and named" 'takes no tool with this OMP_TOOL'

gcc -O2 -fopenmp -static -o static "$sources/constructs.c" 2>/dev/null
measure --openmp -- ./static
is "a static program runs" "$status $out" "0 $sum"
says "unwrapped" 'static ran unwrapped, because it or its interpreter is linked statically'
gcc -O2 -fopenmp -o runtime-within "$sources/constructs.c" "$(gcc -print-file-name=libgomp.a)" -ldl
measure --openmp -- ./runtime-within
is "so does one with the runtime within it" "$status $out $(lost no_openmp)" "0 $sum 1"

strip -o stripped "$built/loads-gcc"
measure --openmp -- ./stripped 1 0s 0s
like "a stripped program's constructs have offsets" "$(query "$barrier.name")" \
	'^omp parallel barrier stripped\+0x[0-9a-f]+$'
cp "$built/loads-gcc" passing
measure --openmp -- sh -c 'PAUSE_MS=1 ./passing 1 0s 0s &&
	until grep -q openmp.place "$KTAU_DIR"/*/*.ktau; do sleep 0.1; done; rm passing'
holds "names are found while the run goes on" '.openmp.waits[0] | .function == "solve" and .line == $line'

page=$KTAU_SOURCE/Documentation/cluster.md
save_sources cluster.md
rm -rf "$KTAU_DIR"
follow cluster.md
followed_all
load_report
holds "the program waits where the manual says" --arg name "$(grep -om1 'omp parallel barrier main ([^)]*)' "$page")" \
	"$barrier.name == \$name"

finish
