#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau dump and ktau top.
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/live/live.sh"

run ktau dump
like "nothing measured is no error" "$status $out" '^0 No process'
run ktau dump $$ 2000000
like "an unmeasured process and a missing one are told apart" "$status $err" \
	"^1 .*process $$ is not being measured.*2000000: no such process"
run ktau dump --interval soon
like "a bad interval is a wrong call" "$status $err" "^2 .*'soon' is not a time"

start_counted "$counted" user vfs_read
poke
ktau-dump --json --interval 0.2 --count 2 $pid >two.json
# shellcheck disable=SC2016 # These are jq's variables.
json "the counters are exact, add up, and say where the thread is" two.json -s --argjson pid $pid '
	length == 2 and all(.version == 1 and .lost == {} and (.threads | length == 1 and (.[0] |
		.pid == $pid and .comm == "counted" and .events.sys_getppid.calls == 100 and
		([.events[].excl_ns] | add) == .measured_ns and
		[.now[].event] == ["sys_read", "vfs_read", "blocked"] and
		.other_watches[0].events.sys_getppid.calls == 100 and
		.other_watches[0].events.vfs_read == null))) and
	(map(.threads[0]) | .[1].measured_ns > .[0].measured_ns and
		.[1].now[2].for_ns - .[0].now[2].for_ns == .[1].measured_ns - .[0].measured_ns)'

run ktau dump 2000000 $pid
like "a process that has ended gets a line, and the others are shown" "$status $err $out" \
	"^0 ktau: process 2000000: no such process counted: pid $pid"

run ktau dump
like "the text has the place and the counts" "$out" \
	"counted: pid $pid.*now in sys_read for .*> blocked for .*sys_getppid +100 "
is "and fits 80 columns" "$(grep -c '.\{81\}' <<<"$out")" 0
ktau dump --watches --json >watches.json
# shellcheck disable=SC2016
json "watches and their probes are listed" watches.json --argjson pid $pid '
	.nr_functions == 1 and
	([.watches[] | select(.pid == $pid) | .functions] | sort) == [[], ["vmlinux:vfs_read"]]'
run "${as_member[@]}" ktau dump $pid
like "another user's process is refused" "$status $out$err" '^1 ktau: .*not permitted'
run "${as_stranger[@]}" ktau dump
like "a stranger is told how to join" "$status $err" '^1 .*usermod -aG ktau'

ktau dump --json -i 100ms $pid >following.json 8>&- &
wait_for test -s following.json
stop_counted
check "a repeated dump ends with its process" wait $!

start_counted "${as_member[@]}" "$counted" user
run "${as_member[@]}" ktau dump $pid
like "a member reads its own process" "$status $out" "^0 counted: pid $pid"
run "${as_member[@]}" ktau top -n 1
like "but cannot watch the node" "$status $err" '^1 .*whole node.*CAP_PERFMON'

"${as_member[@]}" ktau top --interval 0.2 $pid >top.txt 8>&- &
wait_for test -s top.txt
poke
wait_for grep -qE "^ *$pid counted +0.0 +0.0 +0.0 +0.0 +(100.0|9.\..)  sys_read " top.txt
is "top shows a sleeper, and where" $? 0
poke
stop_counted
check "top ends with its processes" wait $!
is "its intervals miss no call, and count none twice" \
	"$(awk '$1 == "sys_getppid" { n += $2 } END { print n }' top.txt)" 200
check "it shows the end" grep -qE "^ *$pid counted .*\(ended\)" top.txt

run ktau top -n 1 -i 0.2 -e ktau_fx_leaf
like "root watches the node" "$status $out" "^0 .* $$ bash .* blocked "
is "in 80 columns" "$(grep -c '.\{81\}' <<<"$out")" 0

for _ in {1..12}; do
	sleep 600 &
done
TERM=xterm script -qec 'stty rows 16 cols 80; ktau top -n 2 -i 0.2' /dev/null >screens
is "on a terminal, each screen is cleared, and fits" \
	"$(awk -v RS='\033[[]2J' -F '\n' 'NR > 1 { print (NF <= 16 && /and [0-9]+ more/) }' screens | xargs)" '1 1'

finish
