#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Waits, samples and stalls in the JSON and in the exports of wall time. See mock_waits.h for the run.

# shellcheck disable=SC2016 # Filters have jq's variables.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

# ask FILTER: the lines that FILTER gives for the JSON in $report.
ask()
{
	jq -r 'def thread($tid): .threads[] | select(.tid == $tid);
	       def frames: if . then map(.function) | join("<") else "-" end;
	       def words: map(tostring) | join(" ");
	       def waits: .waits[] | [.reason, .idle, .calls, .excl_ns, .max_ns, (.stack | frames),
				      .waker.name, (.waker.stack | frames)] | words;
	       '"$1" "$report"
}

mock waits waits
report=waits.json
ktau report --json waits >$report

is "findings come first" "$(ask 'keys_unsorted[:2] | words')" "version findings"
is "every wait, with the stacks that were sampled" "$(ask 'thread(100).regions[0] | waits')" "\
poll true 1 5000 5000 main client -
disk false 1 900 900 - jbd2 -
lock false 3 830 700 ___pthread_mutex_lock<lookup<main worker evict
poll false 1 400 400 lookup<main client -
lock false 1 250 250 ___pthread_mutex_lock<insert<main worker -
lock false 1 60 60 ___pthread_mutex_lock<lookup<main helper -
other false 1 25 25 - unknown -"
is "all keys of a wait" "$(ask 'thread(100).regions[0].waits[2] | .stack |= .[1:2] | tojson')" \
	'{"reason":"lock","site":"futex_wait_queue","call":"sys_futex","object":"cache_lock","idle":false,'\
'"calls":3,"excl_ns":830,"max_ns":700,"stack":[{"function":"lookup","file":"app.c","line":7,"module":"app"}],'\
'"waker":{"kind":"task","name":"worker","id":101,"stack":[{"function":"evict","file":"app.c","line":6,"module":"app"}]}}'
is "a region takes its own samples, and has no idle wait" \
	"$(ask 'thread(100).regions[1] | waits, (.slowest[] | waits)')" "\
poll false 1 400 400 lookup<main client -
poll false 1 400 400 lookup<main client -"
is "or else the main stack of that wait" "$(ask 'thread(100).regions[2] | waits')" \
	"lock false 1 80 80 ___pthread_mutex_lock<lookup<main worker evict"
json "waits add up to blocked everywhere" $report '[.threads[] |
	(.regions[] | ., .slowest[]), .stalls[], .longest_syscalls[] |
	([.waits[].excl_ns] | add) == .events.blocked.excl_ns] | length > 20 and all'
is "threads share a futex's name and kind; another has its address" \
	"$(ask 'thread(101, 102).regions[0].waits[] | select(.call == "sys_futex") |
		[.reason, .idle, .object] | words')" "\
lock false cache_lock
condition true 0x7f00"
is "idle time" "$(ask '[.threads[].idle_ns] | words')" "5000 500 8000 0"
is "samples split the time on the CPU, with its kernel functions" \
	"$(ask 'thread(100).regions[].samples[] | [.event, .excl_ns, (.stack | frames)] | words')" "\
user 750 insert<main
sys_write 50 lookup<main"
is "a stall, whose path stays text" "$(ask 'thread(100).stalls[] |
	([.index, .incl_ns, (.events | map_values(.excl_ns) | tojson)] | words), .mostly')" \
	'7 1500 {"blocked":900,"sys_fsync":10,"(other calls)":50,"user":540}
fsync: blocked 900 ns, woken by jbd2[88] (disk: /data/<l"og
\xff>); user 540 ns'
is "a stretch that was mostly idle is no stall" "$(ask 'thread(101).stalls | length')" 0
is "the 99th percentile is within its bucket, and the maximum is exact" \
	"$(ask 'thread(100, 101).syscall_latency.sys_write | [.p99_ns, .max_ns] | words')" "\
72 1200
1152 1250"
is "arguments, parents and cgroups" "$(ask 'thread(101, 103) | [.ppid, .argv, .cgroup] | tojson')" \
	'[99,["./app","","-v \"\\xff","cut"],"/app.slice"]
[100,null,"/app.slice"]'

mock small small
report=small.json
ktau report --json small >$report
is "a recording without waits has one, of no known reason" \
	"$(ask 'thread(100) | (.regions[0] | waits), ([.idle_ns, .ppid, .argv, .stalls] | tojson)')" "\
other false 1 900 900 - unknown -
[null,null,null,[]]"

# The right reason, the kernel's guess, the address or symbol, and the stack from the outside in.
cat >futexes.txt <<'EOF'
lock condition 0x1000 main pthread_mutex_lock@libc.so.6 libc.so.6+0x86
lock condition 0x1000 main pthread_cond_wait@libc.so.6 __pthread_mutex_cond_lock@libc.so.6
lock condition 0x1000 main __pthread_rwlock_wrlock_full64@libc.so.6
lock condition 0x1000 main __new_sem_wait_slow64@libc.so.6 do_futex_wait@libc.so.6
lock condition 0x1000 main libc.so.6+0x90 libc.so.6+0x85
child child 0x1000 main libc.so.6+0x8a libc.so.6+0x85
child lock 0x1000 main std::thread::join()@libstdc++.so.6 libc.so.6+0x8a
condition lock 0x1000 main pthread_cond_timedwait@libc.so.6 libc.so.6+0x85
condition lock 0x1000 main pthread_barrier_wait@libc.so.6
condition condition 0x1000 main aio_suspend@libc.so.6 libc.so.6+0x85
condition condition 0x1000 main syscall@libc.so.6
lock lock 0x1000 main my_own_lock
lock condition 0x1000 main PyEval_RestoreThread python3+0x1 pthread_cond_timedwait@libc.so.6
lock lock 0x1014 main._omp_fn.0 libgomp.so.1+0x1e
condition lock 0x1044 main._omp_fn.0 libgomp.so.1+0x1f
condition lock 0x1000 runtime.stopm runtime.notesleep runtime.futexsleep runtime.futex
lock condition 0x1000 runtime.lock2 runtime.futexsleep runtime.futex
lock condition 0x1000 main std::sys::sync::rwlock::futex::RwLock::read_contended syscall@libc.so.6
condition lock 0x1000 main std::sys::sync::condvar::futex::Condvar::wait syscall@libc.so.6
lock condition 0x1000 main parking_lot::raw_mutex::RawMutex::lock_slow std::thread::park
condition lock 0x1000 main <std::sys::sync::thread_parking::futex::Parker>::park syscall@libc.so.6
condition condition 0x1000 core::ops::function::FnOnce::call_once syscall@libc.so.6
lock condition _PyRuntime+0x1b0 _PyEval_EvalFrameDefault python3+0x1 pthread_cond_timedwait@libc.so.6
EOF
cut -d ' ' -f 2- futexes.txt | mock futexes futexes
report=futexes.json
ktau report --json futexes >$report
is "the stack tells what a futex is, and only a lock is not idle" \
	"$(ask '.threads[].regions[0].waits[] | [.reason, .idle] | words')" \
	"$(awk '{ print $1, $1 == "lock" ? "false" : "true" }' futexes.txt)"
is "Python's lock has its usual name" "$(ask '[.threads[12, -1].regions[0].waits[].object] | words')" \
	"GIL GIL"

run ktau export -f folded waits
is "folded stacks have frames and waits" "$(LC_ALL=C sort <<<"$out")" 'app 2550
app;blocked_[k] 25
app;iter 30
app;iter;main;lookup;sys_epoll_wait_[k];blocked_[k];poll_[k] 400
app;iter;sys_epoll_wait_[k] 10
app;main;insert 750
app;main;insert;___pthread_mutex_lock;sys_futex_[k];blocked_[k];lock: cache_lock_[k] 250
app;main;lookup;___pthread_mutex_lock;sys_futex_[k];blocked_[k];lock: cache_lock_[k] 810
app;main;lookup;sys_write_[k] 20
app;main;lookup;sys_write_[k];vfs_write_[k] 30
app;solve;main;lookup;___pthread_mutex_lock;sys_futex_[k];blocked_[k];lock: cache_lock_[k] 80
app;solve;sys_futex_[k] 10
app;sys_epoll_wait_[k] 20
app;sys_fsync_[k] 10
app;sys_fsync_[k];blocked_[k];disk: /data/<l"og\x0a\xff>_[k] 900
app;sys_futex_[k] 60
app;sys_futex_[k];blocked_[k];lock: cache_lock_[k] 40'
like "and say what they leave out" "$err" '13.5 us of idle waits are left out; --all keeps them'
is "--all has all the time" "$(ktau export -f folded --all waits | awk '{ ns += $NF } END { print ns }')" \
	"$(jq '[.threads[].regions[0].incl_ns] | add' waits.json)"
run ktau export -f csv --all waits
like "and is only for wall time" "$status $err" '^2 .*--all is for -f pprof and -f folded'

# pprof FILE OPTION...: what go tool pprof prints, also as warnings.
pprof()
{
	HOME=$scratch go tool pprof -unit ns -nodefraction 0 "${@:2}" "$1" 2>&1 | squeezed
}

ktau export -f pprof waits 2>/dev/null
ktau export --all -o all.pb.gz waits
check "a profile is gzipped" gzip -t waits.pb.gz
out=$(pprof waits.pb.gz -top -lines)
like "pprof reads it without a warning" "$out" '^File: app
Type: wall
Time: .*2023.*
Duration: 8.6.us, Total samples = 5995ns'
has_lines "with the time of each wait" "1180ns 19.68% 62.22% 1180ns 19.68% lock: cache_lock"
has_lines "and of each line" "750ns 12.51% 89.74% 1000ns 16.68% insert app.c:9"
like "labels choose a state" "$(pprof waits.pb.gz -top -tagfocus state=kernel)" 'accounting for 160ns'
like "a reason" "$(pprof waits.pb.gz -top -tagfocus reason=disk)" 'accounting for 900ns'
like "or a thread" "$(pprof all.pb.gz -top -tagfocus 'thread=\[102')" 'accounting for 8010ns'
like "--all keeps the idle waits" "$(pprof all.pb.gz -top)" 'Total samples = 19495ns'
like "two profiles can be compared" "$(pprof all.pb.gz -top -base waits.pb.gz)" 'accounting for 13500ns'

finish
