#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktaud and ktau ctl.

. "$(dirname "$0")/../daemon.sh"

export KTAU_TRACE=1

run ktau ctl
like "without a daemon, ctl says how to start one" "$status $err" '^1 .*not running.*ktaud --detach'
run ktau ctl fetch
is "fetch needs a directory" "$status" 2
run ktaud --cap lots
like "a bad cap is refused" "$status $err" "^2 .*'lots' is not a size"
run ktaud --flush-signal KILL
like "and a bad signal" "$status $err" "^2 .*'KILL' cannot serve"
mkdir -m 777 open
run env KTAU_DAEMON=open ktaud
like "and a directory that others can write" "$status $err" '^1 .*not yours alone'

start_daemon --flush-signal sigusr2
is "the socket's directory is private" "$(stat -c %a daemon)" 700
run ktaud
like "a second daemon leaves at once" "$status $err" '^0 .*running already'

run env KTAU_RUN=whole subject calls 10 threads 2 exec subject calls 3
read_recording ktau.out/whole
recorded "a program finds the daemon by itself" '.complete and calls("work") == 33'
like "which is the only writer" "$(ls ktau.out/whole)" "^$daemon-[0-9a-f]+.ktau$"
run env KTAU_RUN=killed subject calls 500 raise 9 2>/dev/null
read_recording ktau.out/killed
recorded "its data outlasts SIGKILL" '(.complete | not) and calls("work") == 500'
is "every record too" "$(timeline-count ktau.out/killed work)" 500
run env KTAU_RUN=alone KTAU_DAEMON=0 subject calls 1
status_is "status lists what it holds" '[.recordings[] | [.run, .program, .running]] ==
	[["whole", "subject", false], ["killed", "subject", false]] and
	.bytes == ([.recordings[].bytes] | add)'
like "also for people" "$(ktau ctl)" 'is on, and holds .* of 1.0.{1,2}GiB.*killed +subject +[0-9]+ +ended'

KTAU_RUN=live subject calls 5 touch a await b calls 70 touch c await d calls 900 touch e await f \
	calls 1 touch g await h >/dev/null 2>&1 &
wait_for test -s a
run ktau ctl fetch -o early --pid $!
read_recording early
recorded "fetch copies a run that is going on" '(.complete | not) and calls("work") == 5'
is "and only the one that was chosen" "$(ls early)" live
ktau ctl off && touch b && wait_for test -s c
ktau ctl on && touch d && wait_for test -s e
ktau ctl flush
KTAU_DAEMON=0 read_recording ktau.out/live
recorded "off and on hold at once, and a flush has ended when ctl has" 'calls("work") == 905'
touch f && wait_for test -s g
kill -USR2 "$daemon"
KTAU_DAEMON=0 check "the chosen signal flushes" \
	wait_for has_recorded ktau.out/live 'calls("work") == 906'

run ktau ctl fetch -o ktau.out --remove
is "a fetch onto itself deletes nothing" "$status $(echo ktau.out/*/*.ktau | wc -w)" "0 4"
run ktau ctl fetch -o taken --run whole --remove
read_recording taken
recorded "--remove takes a recording out" '.complete and calls("work") == 33'
run ktau ctl clear
is "clear deletes only its own that have ended" "$(echo ktau.out/*)" "ktau.out/alone ktau.out/live"
run ktau ctl flush --run absent --pid 2000000000
like "a selection that matches nothing is an error" "$status $err" '^1 .*no such recording'
touch h
finished $!
run ktau ctl fetch -o early
read_recording early
recorded "a later fetch brings a copy up to date" '.complete and calls("work") == 906'

KTAU_RUN=orphan KTAU_BUFFER=16k subject calls 5 touch i await j calls 2000 touch k await l calls 1 \
	>orphan.out 2>/dev/null &
wait_for test -s i
ktau ctl flush
kill -STOP "$daemon"
touch j
check "a stopped daemon holds nobody up" wait_for test -s k
kill -KILL "$daemon"
finished "$daemon"
touch l
finished $!
is "nor does a killed one" "$status $(<orphan.out)" "0 done"
read_recording ktau.out/orphan
recorded "the program writes for itself, and counts the gap" 'calls("work") == 2006 and .lost != {}'

start_daemon --cap 100k --off
run env KTAU_RUN=off subject calls 5
read_recording ktau.out/off
recorded "with --off, programs start switched off" '.complete and calls("work") == null'
ktau ctl on
run env KTAU_RUN=over subject calls 10000 enter 0
run env KTAU_RUN=after subject calls 3000
read_recording ktau.out/after
recorded "past the cap, names and profiles are still kept" 'calls("work") == 3000 and
	.lost.unwritten_trace_bytes > 0'
status_is "and the drops are counted" '.bytes < 150000 and .recordings[-1].lost.unwritten_trace_bytes > 0'
ktau ctl clear 2>/dev/null
run env KTAU_RUN=again subject calls 100
is "clear makes room again" "$(ktau ctl flush && timeline-count ktau.out/again work)" 100

# slowly ARGUMENT...: a program that takes a while to reach the daemon.
slowly()
{
	sleep 0.3
	exec subject "$@" >/dev/null 2>&1
}

ktau ctl clear 2>/dev/null
KTAU_RUN=first slowly calls 1 await o &
run ktau ctl fetch -o so-far
read_recording so-far
recorded "a fetch waits for a program that was started just before it" '.threads != []'
KTAU_RUN=stepwise strace -o /dev/null -e inject=sendmsg:delay_exit=200000 subject await o >/dev/null 2>&1 &
stepwise=$!
run ktau ctl fetch -o so-far --run stepwise
read_recording so-far/stepwise
recorded "and for its first thread" '.threads != []'
KTAU_RUN=second slowly await o calls 4 &
check "and so does an action on one process" ktau ctl off --pid $!
touch o
finished $stepwise
finished $!
read_recording ktau.out/second
recorded "which then holds" '.complete and calls("work") == null'
for run in $(seq 30); do
	KTAU_RUN=many$run subject calls 1 >/dev/null 2>&1
done
ktau ctl flush
rm -r ktau.out/many?
status_is "of many runs, it lists those that are still there" \
	'[.recordings[].run | select(startswith("many"))] | sort == [range(10; 31) | "many\(.)"]'

KTAU_RUN=stopped subject calls 6 touch p await q >/dev/null 2>&1 &
wait_for test -s p
kill "$daemon"
read_recording ktau.out/stopped
recorded "a report waits for a daemon that is stopping" 'calls("work") == 6'
touch q
for _ in 1 2 3; do
	start_daemon
	kill "$daemon"
	ktaud --detach 2>>restarts
	ktau ctl stop 2>>restarts
done
is "and a new daemon takes its place" "$(<restarts)" ""

start_daemon
ktau ctl stop
finished "$daemon"
is "stop leaves nothing behind" "$status $(ls daemon)" "0 "

defer ktau ctl stop
is "--detach lets go of its caller" "$(ktaud --detach 2>&1 3>&1; echo $?)" 0
status_is "and is ready then" '.recordings == []'
is "with its messages in a log" "$(readlink "/proc/$(jq .pid status.json)/fd/2")" "$(realpath daemon)/log"

# flushes TEST PREFIX...: the signal makes it write, and the program goes on.
flushes()
{
	rm -rf signalled m n
	KTAU_DAEMON=0 KTAU_DIR=signalled KTAU_FLUSH_SIGNAL=USR1 "${@:2}" \
		subject calls 8 touch m await n >/dev/null 2>&1 &
	wait_for test -s m
	kill -USR1 $!
	wait_for has_recorded signalled 'calls("work") == 8' || kill $!
	touch n
	finished $!
	is "$1" "$status" 0
}

flushes "KTAU_FLUSH_SIGNAL flushes a program that writes for itself" env
flushes "and ktau run" ktau run

finish
