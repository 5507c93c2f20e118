#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# Stacks from the module to the report.

. "$(dirname "$0")/../../lib/recording.sh"
. "$KTAU_SOURCE/selftests/unwind/labels.sh"

# shellcheck disable=SC2016 # These are jq's variables.
recording_filters+='
	def waits: .threads[].regions[0].waits[];
	def from($function): any(.stack[]?; .function == $function);
	def at($function; $line):
		any(.stack[]?; .function == $function and .line == $line and (.file | endswith("cache.c")));
	def share(rows; wanted): ([rows | select(wanted).excl_ns] | add // 0) / ([rows.excl_ns] | add);
'
locks="waits | select(.reason == \"lock\" and .object == \"cache_lock\")"
waited="share($locks; at(\"lookup\"; $(line cache.c wait)) and from(\"main\")) > 0.8"
napped="any(waits; .reason == \"sleep\" and at(\"nap\"; $(line cache.c nap)) and from(\"main\"))"
member=(setpriv --reuid 4001 --regid 4001 --groups 4000)
chgrp 4000 /dev/ktau
chmod 777 .
cp "$KTAU_BUILD/selftests/unwind/cache" .

record lock ./cache lock 20
recorded "a wait for a mutex has its symbol, function and line" ".complete and .lost == {} and $waited"
recorded "and the stack of the thread that released it" \
	"share($locks; .waker | at(\"evict\"; $(line cache.c release))) > 0.8"

SECRET=correct-horse-battery-staple record secret ./cache nap 50
recorded "a sleep has its stack" "$napped"
silent "but the recording has nothing that was on it" matches -r correct-horse secret

record signal ./cache signal 50
recorded "a stack goes on through a signal" 'any(waits; from("nap") and from("[signal]") and from("interrupt_self"))'

record none --no-stacks ./cache nap 50
recorded "--no-stacks leaves the waits" 'any(waits; .reason == "sleep") and all(waits; .stack == null)'

record sampled --sample ./cache spin 500
recorded "--sample gives user time its stacks" \
	'share(.threads[].regions[0].samples[] | select(.event == "user"); from("spin") and from("main")) > 0.8'

run "${member[@]}" ktau run -q -o member ./cache lock 10
read_recording member
recorded "an ordinary user gets stacks" "$waited"

record brief sh -c 'for i in 1 2 3 4 5 6 7 8; do ./cache nap 50; done'
recorded "so does each of several short processes" \
	'[.threads[] | select(any(.regions[0].waits[]; from("nap")))] | length == 8'

# A jail has the program at a path that means nothing outside.
mkdir -p jail/{only-here,old}
cp cache jail/only-here/
record jailed unshare -mpf chroot jail /only-here/cache lock 5
recorded "a program under chroot and in namespaces has stacks" "$waited"

mkdir mounted
record contained unshare -mpf sh -c 'mount -t tmpfs none mounted && cp -r jail/* mounted/ &&
	cd mounted && pivot_root . old && exec /only-here/cache nap 300'
recorded "so has one in a container whose files go with it" "$napped"

# The inode and the size stay, and only a name differs.
cp cache first
sed s/interrupt_self/INTERRUPT_SELF/g cache >second
record replaced sh -c './first signal 5; cat second >first; ./first signal 300'
recorded "a program that is overwritten never gets the names of its successor" '
	[.threads[] | select(.comm == "first")] | sort_by(.start_ns) |
	map([.regions[0].waits[].stack[]?.function | select(test("_self"; "i"))] | unique) |
	(.[0] | . == [] or . == ["interrupt_self"]) and .[1] == ["INTERRUPT_SELF"]'

record unmounted sh -c 'mount -t tmpfs none mounted && cp cache mounted/ && mounted/cache nap 300 &&
	sleep 1 && umount mounted'
is "the collector keeps no mount busy" "$status" 0

asleep()
{
	grep -q nanosleep "/proc/$1/wchan"
}

cp cache upgraded
"${member[@]}" ./upgraded nap 900000 &
defer kill $!
wait_for asleep $!
rm upgraded
run "${member[@]}" ktau attach -q -o attached -d 100ms $!
read_recording attached
recorded "attach gives the stack of a thread that never wakes, though its file is deleted" "$napped"

ktau attach -q -o killed $! 2>/dev/null &
check "stacks are written while the run goes on" wait_for has_recorded killed "$napped"
unwinder=$(pgrep -P $! ktau-unwind)
kill -KILL $!
finished $!
check "the unwinder ends with its collector" wait_for test ! -e "/proc/${unwinder:-self}/exe"

mkdir jail/tmp
cp "$KTAU_BUILD/selftests/unwind/sleeper" jail/only-here/
unshare -pf --kill-child chroot jail /only-here/sleeper jit >ready &
defer kill -KILL $!
wait_for test -s ready
echo '20000000 40 JS:handler' >jail/tmp/perf-1.map
run ktau attach -q -o jit -d 500ms $!
read_recording jit
recorded "a perf map is found by the pid and in the root that its process has" \
	'any(waits; from("called_back") and from("JS:handler") and from("run_generated") and from("_start"))'
# On arm64 the stack skips callers of generated code that keep no frame pointer.
[ "$(uname -m)" = aarch64 ] ||
	recorded "no caller of the generated code is missing" 'any(waits; from("JS:handler") and from("main"))'

record daemon sh -c './cache nap 5; (./cache nap 4000; ./cache lock 5) >/dev/null 2>&1 &'
check "a collector in the background goes on unwinding" \
	wait_for has_recorded daemon ".complete and $napped and $waited"

run sh -c 'ulimit -n 20 && exec ktau run -q -o few ./cache lock 5'
read_recording few
recorded "20 descriptors are enough" "$waited"

finish
