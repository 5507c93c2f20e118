#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# A program that gives up root or enters a chroot is recorded to its end, and its children run.

. "$(dirname "$0")/../../lib/recording.sh"

mkdir empty
chmod 755 .
count=0

# whole NAME COMMAND...: all 11 calls are there, each with its system call.
whole()
{
	if [ -n "${collected:-}" ]; then
		record run$((++count)) "${@:2}"
	else
		run env KTAU_RECORD=1 KTAU_DIR=run$((++count)) "${@:2}"
		read_recording run$count
	fi
	is "$1: it runs" "$status $out $(matches -v 'record.* in' <<<"$err")" "0 done "
	recorded "and nothing is lost" '.complete and .lost == {} and calls("work") == 11 and
		([.threads[] | region("work").events.sys_write.calls] | add) == 11'
}

whole "setuid" confined work 1 setuid 65534 work 10
whole "chroot, then a thread and a child" confined work 1 chroot empty thread 4 fork 3 work 3
whole "both, and all descriptors closed" \
	confined work 1 chroot empty setuid 65534 close loop close closefrom close dup2 fork 4 work 6
whole "a static program" confined-static work 1 setuid 65534 close closefrom fork 4 work 6
whole "chdir" confined work 1 chdir / close closefrom work 10
collected=1 whole "under a collector" confined work 1 chroot empty setuid 65534 thread 4 fork 6

run env KTAU_RECORD=1 confined setuid 0 descriptors 0
is "a change that takes nothing away leaves no descriptor open" "$out" "1 done"

mkdir -m 700 private
mkdir private/bin private/lib
cp "$KTAU_BUILD/bin/ktau" private/bin
cp -a "$KTAU_BUILD"/lib/{libktau.so*,libktau-io.so,ktau} private/lib
run private/bin/ktau run -q --io -o hidden confined-plain setuid 65534 spawn true system true
is "after setuid, libraries that cannot be read draw no complaint" \
	"$status $out $(matches -v 'recorded in' <<<"$err")" "0 done "
read_recording hidden
recorded "and the report says why" \
	'[.unwrapped_programs[] | .program, .reason] == ["true", "no_library", "sh", "no_library"]'

cp "$(command -v id)" unreadable && chmod 111 unreadable
cp "$(command -v id)" set-id && chmod 4755 set-id
record users --io confined-plain setuid 65534 spawn ./unreadable spawn ./set-id
like "unreadable and set-id programs run" "$status $out" '^0 uid=65534.*euid=0'
recorded "unwrapped" '[.unwrapped_programs[].reason] == ["unreadable", "set_id"]'

finish
