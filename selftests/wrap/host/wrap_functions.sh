#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Regions from -finstrument-functions, and the Fortran module.

. "$(dirname "$0")/../lib.sh"

built=$KTAU_BUILD/selftests/wrap
nested="main:1 main>nested:1 main>nested>call_namesake:1 main>nested>call_namesake>helper [namesake.c]:1\
 main>nested>fibonacci:1 main>nested>fibonacci>fibonacci:176 main>nested>helper [functions.c]:3\
 main>nested>helper [functions.c]>leaf:3"

# Without what lies below main() and the mode.
short_paths()
{
	paths | sed -E 's/main>[a-z_]+>//g; s/main(>[a-z_]+)?:1 ?//g'
}

# The trace: ( is an enter, ) a leave and ! a forced one.
brackets()
{
	"$KTAU_BUILD/selftests/tracer/chunks-plain" "$KTAU_DIR"/*/*.ktau |
		jq -rs 'map(select(.chunk == "trace")) | group_by(.id) |
			map([.[].records[][0] | ["(", ")", "!"][.]] | join("")) | sort | join(" ")'
}

for program in functions functions_linked functions_static; do
	measure -- $program nested
	is "$program: calls and nesting" "$status $out $(paths)" "0 55 $nested"
	measure -- $program jump
	[ $program = functions_static ] ||
		is "$program: longjmp" "$out $(short_paths)" "0 afterwards:1 outer:1 outer>middle:1 outer>middle>inner:1"
	is "$program: its closes are forced" "$(lost forced_closes)" 3
done

measure_alone KTAU_TRACE=1 functions_linked nested
is "a linked program records by itself" "$(paths)" "$nested"
measure --functions -- sh -c 'functions nested; true'
is "--functions reaches a child" "$(paths)" "$nested"

KTAU_TRACE=1 measure -- functions jump
is "the trace of a longjmp" "$(brackets)" "(((((!!!()))"
measure -- functions deep
is "10,000 levels" "$out $(calls descend) $(query -c .lost)" "9999 10000 {}"
KTAU_TRACE=1 measure -- functions thread_exit
is "pthread_exit" "$out $(lost forced_closes) $(short_paths)" \
	"0 3 afterwards:1 outer:1 outer>middle:1 outer>middle>inner:1"
is "its trace" "$(brackets)" "(((!!! ((()))"
measure -- functions killed 2>/dev/null
is "names outlast SIGKILL" "$status $(calls leaf)" "137 1"

measure -- functions signals
is "a 10 kHz handler takes no call from the loop" "$(calls leaf)" "${out#* }"
is "and its own are counted, or counted as lost" \
	"$(($(calls handler) + $(lost function_calls) + $(lost dropped_calls)))" "${out% *}"

middle='main>shapes::outer(shapes::Box*)>shapes::middle(shapes::Box*)'
for program in exceptions exceptions_clang; do
	measure -- $program
	is "$program: nesting and names" "$out $(paths | sed 's/ *main>shapes::Box::Box()[^:]*:1//')" \
		"14 main:1 main>shapes::Box::~Box() [deleting]:1\
 main>shapes::Box::~Box() [deleting]>shapes::Box::~Box()$([ $program = exceptions ] || echo ' [base]'):1\
 main>shapes::afterwards(int):1 main>shapes::outer(shapes::Box*):2 $middle:2\
 $middle>int shapes::Box::scale<int>(int):2"
done

KTAU_TRACE=1 measure --exclude '*Box' -- exceptions_clang
is "the trace of exceptions that skip the exit hooks" "$(brackets)" "((((!!!(((!!!())"

measure -- functions plugins
is "libraries that were unloaded" \
	"$status $(calls inside_a) $(calls inside_b) $(calls 'plugin_entry [plugin_a.so]')" "0 5 2 2"
cp "$built/plugin_a.so" old.so
cp "$built/plugin_a.so" relative.so
cp "$built/plugin_b.so" new.so
measure -- functions replaced
is "a library that was rebuilt under the program keeps its names" "$(short_paths)" \
	"plugin_entry:2 plugin_entry>inside_a:3"

cp "$built/functions" app
measure -- ./app nested
cp "$built/exceptions" app
load_report
is "names stay right after a rebuild" "$(paths)" "$nested"

strip -o stripped "$built/functions"
measure -- ./stripped deep
is "a stripped program has addresses" \
	"$(calls "stripped+0x$(nm "$built/functions" | sed -n 's/^0*\(.*\) t descend$/\1/p')")" 10000

measure --depth 2 -- functions nested
is "--depth" "$(paths)" "main:1 main>nested:1"
measure --include 'ma?n, help*' --include leaf --exclude main --depth 1 -- functions nested
is "the filters together" "$(paths)" "helper [functions.c]:3 helper [namesake.c]:1"
measure --include 'shapes::*' --exclude 'shapes::outer(shapes::Box*), *Box *after*' -- exceptions
is "patterns are C++ names" "$(paths | grep -o '[a-z]*[<(][^:]*' | cut -d '(' -f 1 | xargs)" \
	"middle middle scale<int>"
measure --include nothing -- functions nested
like "a filter that matches nothing says so" "$err" 'no function that was called matches'
run ktau run --depth 0 -- functions nested
is "a bad depth is a wrong call" "$status $out" "2 "
measure_alone KTAU_DEPTH=deep functions_linked nested
like "but a linked program runs on" "$out $err" '^55 .*KTAU_DEPTH must be'
measure_alone KTAU_DEPTH=$' 1\r' KTAU_EXCLUDE=$'\xef\xbb\xbfmain\r\n' functions_linked nested
is "variables as they are saved" "$(paths)" "nested:1"

measure --io -- fortran
is "Fortran" "$status $(paths | tr ' ' '\n' | grep -v '()' | xargs)" "0 main:1 main>MAIN__:1 main>MAIN__>store_:1\
 main>MAIN__>whole:1 main>MAIN__>whole>step:3 main>MAIN__>whole>step>solver::relax:3"
json "its values, mark and rank" "$report" '.threads[0] |
	[.rank, .values.residual.sum, .values.steps.sum, .marks[0].text] == [4, 7, 3, "done"]'
is "its file, which a library's destructor flushes" "$(bytes fortran.out)" 0/10
measure --include solver::relax,store -- fortran
is "patterns are Fortran names" "$(paths)" "store_:1 whole:1 whole>step:3 whole>step>solver::relax:3"

# Against binutils, on libstdc++'s functions. Whole and cut symbols must be safe to read.
nm -D --defined-only "$(g++ -print-file-name=libstdc++.so)" |
	awk '$2 ~ /[TW]/ && $3 ~ /^_Z[NS]/ { sub(/@.*/, "", $3); print $3 }' >symbols
c++filt -p <symbols | sed -E 's/(^|::)operator[^a-z_].*/\1operator/; s/\[abi:[^]]*\]//g
	:again; s/<[^<>]*>//g; t again' >expected
plain_names <symbols | diff - expected >differences
is "filters see the names that c++filt gives" "$(($(wc -l <symbols) > 3000)) $(head differences)" "1 "
awk 'BEGIN { srand(1) } { print substr($0, 1, rand() * length($0)) }' symbols >cut.txt
is "cut symbols" "$(plain_names <cut.txt | wc -l)" "$(wc -l <symbols)"

finish
