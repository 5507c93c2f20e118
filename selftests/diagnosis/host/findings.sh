#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The rules behind the findings, and the text that they open, on made-up runs with known answers.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../../report/mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

# scene DIR DESCRIPTION [attached]: see mock_threads-plain.c. A semicolon ends a line too.
scene()
{
	rm -rf "$1" && mkdir "$1"
	tr ';' '\n' <<<"$2" | "$KTAU_BUILD/selftests/diagnosis/mock_threads-plain" "$1" "${@:3}"
}

# finds NAME EXPECTED DESCRIPTION [attached]: the findings, as "KIND MS OBJECT FUNCTION, ...".
finds()
{
	scene run "${@:3}"
	ktau report --json run >run.json
	is "$1" "$(jq -r '[.findings[] | [.kind, (.ns / 1e6 | round), .object, .where.function] |
		map(values | tostring) | join(" ")] | join(", ")' run.json)" "$2"
}

# says NAME REGEX: the findings of the latest scene match.
says()
{
	like "$1" "$(jq -r '.findings[].text' run.json)" "$2"
}

app='thread 10 10 1 0 app'
helper='thread 10 11 1 0 app'

finds "a healthy program" "compute 950 solve" "$app; on user 950 0 solve; on sys_read 50 500"
finds "a quota" "cpu-quota 800 /app.slice, compute 200" "$app; on user 200 0; off throttled 800 /app.slice"
finds "a neighbour comes before more time in the program's code" "neighbour 400 hog" \
	"$app; on user 600 0; off preempted 300 hog:70; off runnable 100 hog:71"
finds "the collector is no neighbour" "compute 100" \
	"$app; on user 100 0; off preempted 300 ktau:5; off preempted 300 ktau-unwind:6"
finds "nor is a thread of the run" "oversubscribed 1200 app, compute 1000" \
	"$app; on user 500 0; off preempted 600 app:11; $helper; on user 500 0; off preempted 600 app:10"
finds "interrupts, also in the kernel's threads" "interrupts 700 NET_RX, compute 300" \
	"$app; on user 300 0; off softirq 500 net; off preempted 200 ksoftirqd/0:14"
finds "the timer's tick is none" "compute 850" "$app; on user 850 0; off irq 150 timer"
finds "memory is waits and reclaim" "memory 900 /app.slice fill, compute 100" \
	"$app; on user 100 0; on reclaim 200 9; wait memory fault 700 9 timer /app.slice fill"
finds "faults take the unmapping with them" "faults 900 fill, compute 100" \
	"$app; on user 100 0; on fault 700 90000 fill; on sys_munmap 200 9 drop"
finds "a sync takes its work with it" "disk 900 /log save, compute 100" \
	"$app; on user 100 0; on sys_fsync 50 0; wait disk sys_fsync 800 40 jbd2:9 /log save
	 wait disk sys_fsync 50 2 timer /dir rotate"
finds "short system calls are one finding, and a long one its own" \
	"syscalls 500 sys_write put, syscalls 400 sys_clone spawn, compute 100" \
	"$app; on user 100 0; on sys_write 300 90000 put; on sys_read 200 90000 get; on sys_clone 400 4 spawn"
finds "to open a few files is no cause" "compute 850" "$app; on user 850 0; wait disk sys_openat 150 9 - /conf"
finds "a lock in the kernel" "kernel-lock 900 /log put, compute 100" \
	"$app; on user 100 0; wait kernel-lock sys_write 900 40 other:70 /log put"
finds "no more than five" "disk 200 /a, network 190 b:80, pipe 180 /c, neighbour 170 hog, cpu-quota 160 /d" \
	"$app; on user 10 0; wait disk sys_read 200 1 - /a; wait network sys_read 190 1 net b:80
	 wait pipe sys_read 180 1 - /c; off preempted 170 hog:70; off throttled 160 /d; off softirq 150 net"
finds "time without a cause" "compute 100" "$app; on user 100 0; wait stopped signal 900 1 sh:3 -"
says "is told all the same" 'For another 900 ms the threads were mostly stopped'

# Whose time a wait is.
finds "a writer that is not measured" "pipe 900 /fifo get, compute 100" \
	"$app; on user 100 0; wait pipe sys_read 900 9 gen:70 /fifo get"
pipeline='thread 5 5 1 0 sh; wait child sys_wait4 1000 2 cat:10 -
	thread 10 10 5 0 cat; on user 10 0; wait pipe sys_read 990 9 xz:20 /fifo get
	thread 20 20 5 0 xz big.tar; on user 1000 0'
finds "a measured one has the time of its reader and its parent" "compute 1000 xz big.tar" "$pipeline"
is "unless the reader is chosen alone" "$(ktau report --json -t 10 run | jq -r '.findings[0].kind')" pipe
finds "a client that polls for its peer" "network 900 b:80 ask, compute 100" \
	"$app; on user 100 0; on sys_connect 0 1; wait poll sys_poll 900 30 net b:80 ask"

build='thread 5 5 1 0 make; wait child sys_wait4 3000 1 cc1:6 -; thread 6 6 5 0 cc1 -O2 slow.c; on user 3000 0'
for pid in {100..160}; do
	build+="; thread $pid $pid 5 $((pid * 10)) cc1 file$pid.c; on user 100 0; off preempted 90 cc1:6"
done
scene run "$build"
ktau report --json run >run.json
json "a build's slow file comes before more time in all others" run.json \
	'.findings[0] | [.kind, .ns, .object] == ["compute", 3e9, "cc1 slow.c"]'
run ktau report run
has_lines "and the text shows its chain" "pid start life CPU chain process
5 0 ns 3.00 s 0 ns make
6 0 ns 3.00 s 3.00 s 3.00 s cc1 slow.c"
run ktau report --processes run
like "--processes has the arguments" "$out" 'cc1 -O2 slow.c.*cc1 file100.c'

# Locks.
finds "a mutex" "lock 2000 cache_lock lookup" \
	"$app; on user 10 0; wait child sys_futex 1000 1 app:11 -
	 $helper; on user 10 0; wait sleep sys_nanosleep 1000 50 timer - evict
	 thread 10 12 1 0 app; on user 10 0; wait mutex sys_futex 1000 50 app:11 cache_lock lookup evict
	 thread 10 13 1 0 app; on user 10 0; wait mutex sys_futex 1000 50 app:12 cache_lock lookup lookup"
says "is traced to the thread that held the others up" \
	'mutex cache_lock, in lookup \(app.c:7\).* released by evict \(app.c:7\) of app\[11\], which spent 1.00 s sleeping in evict'
finds "a deadlock" "lock 1000 left take" "$app; on user 1 0; wait mutex sys_futex 1000 0 - left take" attached
says "is called one" 'Nobody released it'
finds "a semaphore that hands work over is no lock" "compute 1100" \
	"$app; on user 1000 0; $helper; on user 100 0; wait semaphore sys_futex 900 9 app:10 jobs take"
finds "one that its waiters release is" "lock 1200 slots take, compute 800" \
	"$app; on user 400 0; wait semaphore sys_futex 600 9 app:11 slots take
	 $helper; on user 400 0; wait semaphore sys_futex 600 9 app:10 slots take"
finds "a pool may wait for work behind a lock" "compute 1002" \
	"$app; on user 1000 0
	 $helper; on user 1 0; wait condition sys_futex 500 1 app:10 -; wait mutex sys_futex 499 1 app:12 queue take
	 thread 10 12 1 0 app; on user 1 0; wait condition sys_futex 500 1 app:10 -
	 wait mutex sys_futex 499 1 app:11 queue take"

# Sleeps.
ticker="$helper; wait sleep sys_nanosleep 1000 100 timer - tick"
finds "a sleep sets the length, and a timer thread does not" "sleep 900 retry, compute 100" \
	"$app; on user 100 0; wait sleep sys_nanosleep 900 9 timer - retry; $ticker"
finds "a library's event loop makes no server of it" "sleep 900 retry, compute 100" \
	"$app; on user 100 0; wait sleep sys_nanosleep 900 9 timer - retry; $helper; wait poll sys_poll 1000 4 timer -"
finds "a timer thread beside work" "compute 1000" "$app; on user 1000 0; $ticker"
finds "a thread that sleeps while it waits for another" "compute 1000" \
	"$app; wait sleep sys_nanosleep 1000 100 timer - watch; $helper; on user 1000 0"
finds "a sleep of a thread that the main one joins" "sleep 1000 tick" \
	"$app; wait child sys_futex 1000 1 app:11 -; $ticker"
finds "also if that one works before" "sleep 1000 tick" \
	"$app; on user 1500 0; wait child sys_futex 1000 1 app:11 -; ${ticker/1 0/1 1500}"
finds "a sleep of a script, after a parallel build" "sleep 1000 pause" \
	"thread 5 5 1 0 sh; wait child sys_wait4 1000 1 cc1:6 -; wait child sys_wait4 1000 1 sleep:8 -
	 thread 6 6 5 0 cc1; on user 1000 0; thread 7 7 5 0 cc1; on user 1000 0
	 thread 8 8 5 1000 sleep; wait sleep sys_nanosleep 1000 1 timer - pause"
daemon="$app; on user 10 0; wait sleep sys_nanosleep 900 9 timer - loop"
finds "a daemon that sleeps until it is killed" "compute 10" "$daemon; wait sleep sys_nanosleep 50 1 kill:70 - loop"
finds "or until the detach" "compute 10" "$daemon" attached

# Servers.
server="$app; on sys_listen 0 1; on user 300 0; wait poll sys_epoll_wait 3000 20000 net -"
finds "an idle server, with its start" "compute 20" \
	"$app; on sys_listen 0 1; on user 20 0; wait disk sys_read 90 9 - /conf; wait poll sys_epoll_wait 3000 30 timer -
	 $ticker; thread 10 12 1 0 app; wait pipe sys_read 3000 0 - -"
says "says that it was idle" 'loop was idle for 96% of the run'
run ktau report run
has_lines "the text leaves idle time out of its shares" "total 3.11 s 100.0%
idle, besides 4.00 s"
run ktau report --all run
has_lines "unless all is asked for" "total 7.11 s 100.0%"
finds "a fork in a stall comes before the child's work" "syscalls 20 sys_clone save" \
	"$server; on sys_clone 20 1 save; stall 20; thread 20 20 10 100 app; on user 2000 0"
says "and is said to hold the loop up" 'a fork.*held up the event loop of app\[10\] for 20.0 ms'
run ktau report run
has_lines "the text lists the stall" "app[10] 0 ns 20.0 ms clone: 1 call, 20.0 ms in the kernel"
finds "a time slice in a stall does not" "compute 300" "$server; off preempted 4 hog:70; stall 4"
finds "a sleep within a turn" "sleep 500 handle, compute 300" \
	"$server; wait sleep sys_nanosleep 500 5 timer - handle"
finds "a thread that reads its client's next request is idle" "compute 50" \
	"$app; wait network sys_accept 1000 1 net -; $helper; on user 50 0; wait network sys_read 950 90 net c:40000" attached

# job SCENE RANKS: the first finding of a generated job with 400 steps.
job()
{
	rm -rf run
	"$KTAU_BUILD/selftests/mpi/generate" run "$@" 400 >/dev/null
	ktau report --json run | jq -r '.findings[0] | "\(.kind) \(.ns / 1e6 | round) \(.object)"'
}

is "one of four ranks has a millisecond more in each step" "$(job imbalance 4)" "imbalance 300 rank 2"
is "one of a hundred has a neighbour" "$(job neighbour 100)" "neighbour 300 hog"

scene before "$app; on user 500 0; wait disk sys_read 300 9 - /a get"
scene after "$app; on user 400 0; wait disk sys_read 300 9 - /a get; wait disk sys_fsync 250 9 - /b save"
ktau diff --json before after >diff.json
json "a comparison names what changed, not what is largest" diff.json '[.findings[] |
	[.kind, .ns, .change_ns, .object, .where.function]] ==
	[["disk", 25e7, 25e7, "/b", "save"], ["compute", 1e8, -1e8, null, null]]'
run ktau diff before after
like "and its text opens with that" "$(sed -n 7p <<<"$out")" '^1\. 250 ms more waiting for the disk: 300 ms before'
run ktau diff before before
unlike "equal runs have no findings" "$out" $'\n1\\. '

# random_scene SEED: up to 200 threads that do anything, and wake each other.
random_scene()
{
	awk -v seed="$1" 'function pick(list,  words) { return words[int(rand() * split(list, words)) + 1] }
	BEGIN {
		srand(seed)
		count = int(200 ^ rand()) + 1
		for (tid = 10; tid < 10 + count; tid++) {
			if (tid == 10 || rand() < 0.5) {
				ppid = tid == 10 ? 1 : pid
				pid = tid
			}
			print "thread", pid, tid, ppid, tid - 10, "app" pid, "file" pid ".c"
			for (i = rand() * 12; i > 0; i--) {
				ms = int(1000 ^ rand())
				who = pick("timer net - hog:5 app:" int(10 + rand() * count))
				if (rand() < 0.3)
					print "on", pick("user fault reclaim sys_clone sys_read sys_listen sys_connect"), ms, ms, "f" i
				else if (rand() < 0.3)
					print "off", pick("runnable preempted irq throttled"), ms, who
				else
					print "wait", pick("disk network pipe mutex semaphore condition kernel-lock memory child sleep poll other"),
					      pick("sys_read sys_futex sys_epoll_wait sys_accept"), ms, int(rand() * 99), who,
					      pick("- 0x10 lock /a/very/long/path/of/a/file/that/takes/up/much/of/a/line"), "f" i, "g"
			}
		}
	}'
}

for seed in {1..40}; do
	scene run "$(random_scene "$seed")"
	ktau report run >"$seed.txt"
	ktau report --json run >"$seed.report"
done
# shellcheck disable=SC2016 # That is for awk.
silent "the text of any run fits a page" awk 'length > 80 || FNR > 60 { print FILENAME }' ./*.txt
cat ./*.report >all.json
json "and has five findings at most, which share no time" all.json -s 'length == 40 and all(.[];
	(.findings | length <= 5) and ([.findings[].ns] | add) <= ([.threads[].regions[0].incl_ns] | add))'

finish
