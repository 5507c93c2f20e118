# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that make recordings with programs/subject.h and ask about them. Includes tap.sh.

. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

PATH=$KTAU_BUILD/selftests/programs:$KTAU_BUILD/selftests/report:$PATH

# shellcheck disable=SC2016 # These are jq's variables.
recording_filters='
	def region($name): .regions[] | select(.name == $name);
	def calls($name): [.threads[] | region($name).calls] | add;
	def count($event): .regions[0].events[$event].calls // 0;
	def conserved: .threads != [] and all(.threads[].regions[];
		([.events[].excl_ns] | add) == .incl_ns and
		([.self_events[].excl_ns] | add // 0) == .excl_ns);
'

# record NAME ARGUMENT...: as "run ktau run", into the directory NAME, and then read that.
record()
{
	run ktau run -q -o "$1" "${@:2}"
	read_recording "$1"
}

# read_recording NAME: make NAME the recording that "recorded" asks about.
read_recording()
{
	recording=$scratch/${1//\//_}.json
	ktau report --json "$1" >"$recording" 2>"$scratch/.report" || diag "$(<"$scratch/.report")"
}

# recorded TEST FILTER: FILTER is true for the latest recording's JSON.
recorded()
{
	is "$1" "$(jq -c "$recording_filters $2" "$recording" 2>&1)" true && return
	diag "  filter: $2" "$(jq -c '{complete, lost, threads: [.threads[:4][] |
		{comm, regions: [.regions[] | {name, calls, write: .events.sys_write.calls}]}]}' "$recording")"
	return 1
}

# has_recorded NAME FILTER: for wait_for.
has_recorded()
{
	[ "$(ktau report --json "$1" 2>/dev/null | jq "$recording_filters $2" 2>/dev/null)" = true ]
}

# finished PID: wait for that job, and set $status.
# shellcheck disable=SC2034 # The test reads it.
finished()
{
	status=0
	wait "$1" 2>/dev/null || status=$?
}
