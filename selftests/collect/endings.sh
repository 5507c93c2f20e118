# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # Inner shells expand their own variables, and "run" sets others.
#
# How processes end, are counted, and outlive ktau run. The host runs this without the module, and
# the guest with it.

. "$(dirname "${BASH_SOURCE[0]}")/../lib/recording.sh"

ulimit -c 0

test_counts()
{
	run ktau run --io -o counts -- dash -c 'dd if=/dev/zero of=/dev/null count=1; ls; true'
	like "an exec makes no new thread or process" "$err" 'Measured: [^,]*, 3 threads in 3 processes'
	read_recording counts
	recorded "in JSON too, and a shell's _exit() is complete" \
		'.nr_threads == 3 and .nr_processes == 3 and .complete and .lost == {}'
	record chain subject calls 1 threads 2 exec subject calls 1 exec subject calls 1
	recorded "nor does a chain of them" \
		'.nr_threads == 3 and .nr_processes == 1 and (.threads | length) == 5'
}

test_killed_children()
{
	record child --io dash -c 'subject calls 7 raise 9; subject calls 1 raise 13; true'
	recorded "children that signals end leave the run complete, and a note" \
		'.complete and calls("work") == 8 and (.notes[0] | test("^subject.*killed.*whole"))'
	record program --io dash -c 'kill -KILL $$' 2>/dev/null
	recorded "a program that is killed does not" '.problems | length == 1 and
		(.[0] | test("^dash.*killed.*whole"))'
}

test_daemon()
{
	local collector

	rm -f up go
	record daemon subject calls 1 daemon 0 calls 2 touch up await go calls 4 raise 15
	like "ktau run returns while a daemon runs, and says how to see it" "$status $err" \
		'^0 .*left processes running.*kill [0-9]+.*ktau report '
	recorded "the recording is not yet complete" '.complete | not'
	touch go
	check "the daemon is recorded to its end" \
		wait_for has_recorded daemon '.complete and calls("work") == 7 and .nr_processes == 2'

	# The collector remembers a large profile from before it went into the background.
	rm up go
	record large_daemon subject daemon 0 regions 200 flush 0 touch up await go \
		flush 0 sleep 300 regions 200
	touch go
	check "so is one with many regions" \
		wait_for has_recorded large_daemon '.complete and calls("region 0") == 2 and calls("region 199") == 2'

	rm up go
	record stopped_daemon subject daemon 0 calls 2 touch up await go
	wait_for test -s up
	collector=${err##*kill }
	kill "${collector%%;*}"
	check "or until its collector is told to stop" wait_for has_recorded stopped_daemon \
		'calls("work") == 2 and (.problems | length == 1 and (.[0] | test("^subject")))'
	touch go

	record helper --io dash -c '{ sleep 0.05; echo late; } &'
	check "a helper that ends a moment later is recorded too" \
		wait_for has_recorded helper '.complete and any(.threads[]; .comm == "sleep")'

	run env KTAU_RECORD=1 KTAU_DIR=own_daemon subject calls 1 daemon 0 calls 2
	check "without a collector, both sides of daemon() are written" \
		wait_for has_recorded own_daemon '.complete and calls("work") == 3'
}
