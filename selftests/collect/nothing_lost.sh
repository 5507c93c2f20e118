# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What outlasts the death of a program or its collector. The host runs this without the module, and
# the guest with it.

. "$(dirname "${BASH_SOURCE[0]}")/../lib/recording.sh"

ulimit -c 0

# traced NAME: print how many calls of "work" the timeline has.
traced()
{
	timeline-count "$1" work
}

test_deaths()
{
	local death

	for death in 'raise 9:137' 'raise 6:134' '_exit 5:5'; do
		# shellcheck disable=SC2086 # A step and its argument.
		record "${death#*:}" --trace subject calls 1000 threads 2 enter 0 ${death%:*} 2>/dev/null
		is "${death%:*}: the status and every record are kept" \
			"$status $(traced "${death#*:}")" "${death#*:} 1020"
		recorded "and the profile, marked incomplete if the program was killed" \
			".complete == (${death#*:} < 128) and calls(\"work\") == 1020 and $1"
	done

	run env KTAU_DIR=alone KTAU_TRACE=1 subject calls 50 flush 0 calls 5 raise 9 2>/dev/null
	read_recording alone
	recorded "without a collector, what was flushed stays" \
		'(.complete | not) and calls("work") >= 50'
}

# accounted NAME CALLS: the program finished, with a whole profile and a trace whose loss is counted.
accounted()
{
	local kept

	kept=$(traced "$1")
	is "$1: the program finishes" "$status $out" "0 done"
	recorded "the profile is whole, and the loss counted" "calls(\"work\") == $2 and .lost != {}"
	check "the start of the trace is there" test "$kept" -gt 0 -a "$kept" -lt "$2"
}

test_stopped_collector()
{
	KTAU_BUFFER=16k ktau run -q -o stopped --trace subject calls 1 touch s1 await s2 \
		calls 2000 threads 3 touch s3 await s4 >stopped.out 2>/dev/null &
	wait_for test -s s1
	kill -STOP $!
	touch s2
	check "a stopped collector does not hold the program up" wait_for test -s s3
	kill -CONT $!
	touch s4
	finished $!
	out=$(<stopped.out)
	read_recording stopped
	accounted stopped 2031
}

test_killed_collector()
{
	KTAU_BUFFER=16k ktau run -q -o killed --trace subject calls 10 flush 0 touch k1 await k2 \
		calls 2000 threads 3 >killed.out 2>/dev/null &
	wait_for test -s k1
	check "a flush reaches the disk" wait_for has_recorded killed 'calls("work") == 10'
	kill -KILL $!
	finished $!
	touch k2
	check "the program outlives its collector" wait_for grep -q 'done' killed.out
	check "and then writes for itself" \
		wait_for has_recorded killed '(.complete | not) and calls("work") == 2040'
}

# stop_when_idle PID: stop it, if it sleeps.
stop_when_idle()
{
	[[ $(<"/proc/$1/stat") == *') S '* ]] && kill -STOP "$1"
}

test_stopped_then_killed_collector()
{
	ktau run -q -o both subject churn 2 flush 0 touch b1 await b2 churn 5 touch b3 await b4 \
		churn 1 >/dev/null 2>&1 &
	wait_for test -s b1
	wait_for has_recorded both 'calls("work") == 20'
	wait_for stop_when_idle $!
	touch b2
	wait_for test -s b3
	kill -KILL $!
	finished $!
	touch b4
	check "threads that ended while it was stopped are counted once it is killed" \
		wait_for has_recorded both '.lost == {unwritten_profiles: 5} and calls("work") == 30'
}
