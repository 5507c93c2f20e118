#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The exports that are one file, on made-up runs with known answers.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

for scene in small killed plain tracer full no-regions; do
	mock $scene $scene
	ktau export -f perfetto -o $scene.pftrace $scene 2>$scene.err
done

is "kernel slices nest in regions, with counters and a wake-up" "$(trace_events small.pftrace)" "\
counter 100/INCL_schedule 0 0
counter 100/INCL_schedule 1400 950
counter 100/INCL_schedule 1600 950
counter 100/NUM_sys_write 0 0
counter 100/NUM_sys_write 400 1
counter 100/NUM_sys_write 1600 1
counter 100/vfs_write 0 0
counter 100/vfs_write 400 70
counter 100/vfs_write 1600 70
counter 101/INCL_schedule 0 0
counter 101/INCL_schedule 1380 0
counter 101/NUM_sys_write 0 0
counter 101/NUM_sys_write 1380 1
counter 101/vfs_write 0 0
counter 101/vfs_write 1380 60
flow 1340 1340
slice 100 0 1600 0 app
slice 100 100 1305 1 solve group=solver|hot
slice 100 300 100 2 iter
slice 100 300 100 3 sys_write cpu=3
slice 100 330 70 4 vfs_write
slice 100 400 1005 2 solve group=solver|hot
slice 100 400 1000 3 sys_fsync cpu=3
slice 100 440 900 4 blocked cpu=3 waker=worker[101]
slice 100 1340 50 4 runnable cpu=3 culprit=idle
slice 100 1500 20 1 irq cpu=3 source=virtio0 (irq 24)
slice 100 1520 80 1 app
slice 101 0 1380 0 app
slice 101 1300 80 1 sys_write cpu=3
slice 101 1320 60 2 vfs_write
slice 101 1340 0 - wake woken=app tid=100"

is "gaps are drawn, and open regions closed" "$(trace_events killed.pftrace | grep -v ^counter)" "\
slice 100 0 1000 0 app
slice 100 0 100 1 solve group=solver|hot forced=1
slice 100 500 500 1 solve group=solver|hot forced=1
slice 100 500 100 2 sys_write cpu=3
slice 100 530 70 3 vfs_write
slice 100/lost_kernel_slices 100 300 0 gap lost=4
slice 100/lost_regions 100 400 0 gap lost=6"
like "and the export says what it lacks" "$(<killed.err)" 'incomplete: .*signal 9.*lost: 4 slices'

is "a full disk leaves a gap to the end, in the threads that it cut" \
	"$(trace_events full.pftrace | grep -v ^counter)" "\
slice 100 0 1000 0 app
slice 100 100 0 1 iter forced=1
slice 100 150 0 1 sys_read cpu=3 forced=1
slice 100/lost_kernel_slices 150 850 0 gap
slice 100/lost_regions 100 900 0 gap lost=3
slice 101 0 580 0 app
slice 101 0 80 1 sys_write cpu=3
slice 101 20 60 2 vfs_write
slice 102 0 80 0 app
slice 102/lost_kernel_slices 0 80 0 gap"
is "without regions, a counter track rises with its slices" \
	"$(trace_events full.pftrace | grep 101/vfs_write | cut -d ' ' -f 3- | paste -s -d ,)" "0 0,80 60,580 60"
is "and without slices at checkpoints" \
	"$(trace_events no-regions.pftrace | grep 100/vfs_write | cut -d ' ' -f 3- | paste -s -d ,)" \
	"0 0,1000 70,2000 140,3000 210"
like "of which the export says how to get more" "$(<no-regions.err)" 'no region; KTAU_TRACE=kernel'

is "equal pids get tracks of their own" "$(trace_events plain.pftrace | cut -d ' ' -f 1-5)" "\
slice 100 0 6000 0
slice 100 1000 5000 1
slice 10000000 0 7000 0
slice 10000000 2000 5000 1"

out=$(trace_events tracer.pftrace)
has_lines "messages are paired by their order" "flow 12000 24000
flow 14000 22000"
has_lines "marks have their position" "slice 100 0 0 - checkpoint file=app.c line=30"
has_lines "values are counters" "counter 100/sent 17000 0x4006000000000000"
has_lines "transfers have their size" \
	"slice 100 18000 0 - put peer=1 bytes=134217728 tag=4660 communicator=5"

mock long small 3000
ktau export -o long.pftrace long
is "slices span chunks" "$(trace_events long.pftrace | grep -c '^slice 100 [0-9]* 70 4 vfs_write$')" 3000
truncate -s 100007 long/0.ktau
ktau export -o cut.pftrace long 2>/dev/null
run trace_events cut.pftrace
unlike "a cut recording gives a whole trace" "$out" error
like "of what it has" "$(grep -c vfs_write$ <<<"$out")" '^15[0-9][0-9]$'

if [ -n "${KTAU_SHARED:-}" ]; then
	for trace in small killed cut; do
		is "Perfetto's parser sees the same slices and arrows: $trace" \
			"$("$KTAU_SHARED/tools/perfetto-sql" $trace.pftrace "
				select (ts - 1000000000) || ' ' || dur || ' ' ||
					iif(dur or name != 'wake', depth, '-') || ' ' || name from slice
				union all select (a.ts - 1000000000) || ' ' || (b.ts - 1000000000) from flow
					join slice a on a.id = slice_out join slice b on b.id = slice_in
				union all select name from stats where value and severity != 'info'" \
				2>/dev/null | sort)" \
			"$(trace_events $trace.pftrace | awk '/^slice/ { print $3, $4, $5, $6 }
						       /^flow/ { print $2, $3 }' | sort)"
	done
fi

is "folded stacks" "$(ktau export -f folded small | LC_ALL=C sort)" "\
app 1495
app;app 80
app;irq_[k] 20
app;solve 200
app;solve;iter;sys_write_[k] 30
app;solve;iter;sys_write_[k];vfs_write_[k] 70
app;solve;solve 5
app;solve;solve;sys_fsync_[k] 50
app;solve;solve;sys_fsync_[k];blocked_[k] 900
app;solve;solve;sys_fsync_[k];runnable_[k] 50
app;sys_write_[k] 20
app;sys_write_[k];vfs_write_[k] 60"
is "a name stays one frame" "$(ktau export -f folded plain | tail -n 1)" \
	'app;=a "b"\x3bc,\x0a\x1b[31m<&>\xff日 => d 10000'

out=$(ktau export -f csv small)
has_lines "CSV has regions" "0,n0,,100,100,app,region,solve,,2,1305,1205,,,,1005,1305,1305,,,,"
has_lines "and their events" "0,n0,,100,100,app,event,solve,user,0,205,205,0,205,205,,,,,,,"
ktau export -f csv -o tables/ tracer 2>/dev/null
out=$(<tables/tracer.csv)
has_lines "and values" "0,n0,0,100,100,app,value,solve,queue,2,,,,,,,,,10,20,30,5"
is "every line has every column" "$(awk -F , '{ print NF }' tables/tracer.csv | sort -u)" 22
out=$(ktau export -f csv plain)
has_lines "a name is one cell, and no formula" \
	"0,n0,,100,100,app,region,\"'"'=a ""b"";c,\x0a\x1b[31m<&>\xff日 => d",,1,5000,5000,,,,5000,5000,5000,,,,'

run ktau export -f perfeto small
like "an unknown format" "$status $err" "^2 .*'perfeto' is not a format; give perfetto, "
run ktau export -f perfetto -o small/0.ktau small
like "a recording is not overwritten" "$status $err" '^2 .*would pass for a recording'
run ktau export -f perfetto -o nowhere/t.pftrace small
like "a missing directory" "$status $err" '^1 .*cannot write nowhere/t.pftrace: No such file'
cp small.pftrace kept.pftrace
run bash -c "trap '' XFSZ; ulimit -f 1; ktau export -o kept.pftrace long"
like "a write that fails is an error" "$status $err" '^1 .*cannot write kept.pftrace: File too large'
check "and leaves the earlier file" cmp small.pftrace kept.pftrace
silent "and no other" find . -name '.ktau-new*'

is_empty()
{
	[ -z "$(ls -A part)" ]
}

# killed COMMAND...: a signal that it does not catch ends it while it writes in part/.
killed()
{
	mkdir -p part
	run prlimit --fsize=1000 --core=0 env --default-signal "$@" long 2>/dev/null
	is "$* is killed" "$status" $((128 + $(kill -l XFSZ)))
	check "and leaves nothing" wait_for is_empty
}

killed ktau export -o part/t.pftrace
killed ktau export -f tau-trace -o part
has_otf2 "an OTF2 export that is killed" && killed ktau export -f otf2 -o part
killed TRACEDIR=part TAU_TRACEFILE=t.pftrace ktau tau-files

finish
