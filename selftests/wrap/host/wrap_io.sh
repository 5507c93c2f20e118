#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# libktau-io counts each byte once, under the right name.
# shellcheck disable=SC2016 # jq and child shells have variables of their own.

. "$(dirname "$0")/../lib.sh"

for program in io_forms io_forms_fortify2 io_forms_fortify3_64; do
	mkdir "$program" && cd "$program" || exit
	measure --io -- "$program"
	is "$program runs" "$status" 0
	is "$program: every file that it read" "$(bytes r_* | tr ' ' '\n' | uniq -c | xargs)" "17 20000/0"
	is "$program: every file that it wrote" "$(bytes w_* | tr ' ' '\n' | uniq -c | xargs)" "16 0/20000"
	is "$program: pipes and sockets" "$(bytes pipe socketpair)" "20000/20000 80000/80000"
	cd ..
done
json "the totals are those of the files" "$report" '.threads[0].values |
	.["Bytes Read"].sum == 22 * 20000 and .["Bytes Written"].sum == 21 * 20000'
json "values have TAU's names" "$report" '.threads[0].values |
	(.["Bytes Written <file=w_write>"] | [.count, .sum]) == [1, 20000] and
	.["Bytes Read <file=r_read>"].max == 20000 and
	.["Read Bandwidth (MB/s)"].count == .["Bytes Read"].count and
	(.["Write Bandwidth (MB/s) <file=w_write>"].sum * .["Write Time (ns) <file=w_write>"].sum / 1000 |
	 round) == 20000'
is "each form of a call has the plain name" "$(calls 'pread()') $(calls 'fsync()') $(calls 'fread()')" "2 1 3"
is "dprintf is a region on any glibc" "$(calls 'dprintf()')" 1
like "a stream's write lies within its call" "$(paths)" ' fwrite\(\)>write\(\):'
json "nothing is lost" "$report" '.complete and .lost == {}'

run ktau report --io --all
like "the table has bytes, bandwidth and calls" "$out" $'\n +w_write +- +- +20000 +[0-9.]+ +2 '
like "and says what it cannot know" "$out" 'Without kernel data'
unlike "in 80 columns" "$(grep -v ^Run: <<<"$out")" $'[^\n]{81}'

measure --io -- io_forms_fortify2 overflow 2>/dev/null
like "the fortify check still fires" "$status $err" '^134 .*buffer overflow detected'

measure --io -- io_streams
is "C++ streams" "$(bytes file late stdout)" "1048576/1048576 0/1048576 0/1048576"

measure --io -- io_names dups 2>/dev/null
is "the dup family" "$status $(bytes a b stdout stderr)" "0 0/31 0/32 0/3 0/5"
measure --io -- io_names closes
is "every way to close ends a name" "$status $(bytes closed 'anon_inode:[eventfd]' kept)" "0 0/0 0/56 0/1"
measure --io -- io_names directories
is "openat joins its directory" "$status $(bytes d/f e/f f $'\e[2J "odd">\n')" "0 0/1 0/2 0/4 0/8"
run ktau report --io
unlike "a name cannot steer the terminal" "$out" $'\e'
measure --io -- io_names sockets
is "sockets" "$status $(bytes sock "127.0.0.1,port=$((10#$out))" 127.0.0.1,port=0)" "0 9/9 0/9 9/0"

measure --io -- io_names forks
is "children start from zero" \
	"$status $(query '[.threads[].values["Bytes Written <file=shared>"].sum] | join(" ")')" "0 100 7 7"
measure --io -- io_names execs 2>/dev/null
is "names pass vfork, posix_spawn, system and exec" "$status $(bytes renamed stdout stderr)" \
	"0 0/15 0/50 0/3"

echo hello >in
for shell in dash bash; do
	measure --io -- $shell -c 'cat <in | tr a-z A-Z >out; echo done >&2'
	is "redirections of $shell" "$(bytes in pipe out stderr)" "6/0 6/6 0/6 0/5"
done
measure --io -- env -i env
is "a cleared environment stays so" "$status $out" "0 "
measure --io -- env KTAU_IO_NAMES=1:2:3:99999999999999999999:x cat in
is "a damaged list of names is ignored" "$status $out" "0 hello"

measure_alone LD_PRELOAD="$KTAU_BUILD/lib/libktau-io.so" cat in
is "it can be preloaded by hand" "$(bytes in stdout)" "6/0 0/6"
measure_alone LD_PRELOAD="$KTAU_BUILD/lib/libktau-io.so" dash -c 'echo a >one; exec dash -c "echo bc" >two'
is "and then follows exec and _exit too" "$(bytes one two)" "0/2 0/3"
run env LD_PRELOAD="$KTAU_BUILD/lib/libktau-io.so" cat in
is "and does nothing unless the program records" "$status $out $err" "0 hello "

measure -- cat in
run ktau report --io
like "a run without it says what to do" "$out" 'Use "ktau run --io"'

finish
