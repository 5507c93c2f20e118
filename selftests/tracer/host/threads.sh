#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# There is no limit on threads, and those that have ended leave no memory behind.

. "$(dirname "$0")/../../lib/recording.sh"

live=100 short=200
[ -z "${KTAU_TORTURE:-}" ] || live=4096 short=100000
export KTAU_TRACE=1 KTAU_BUFFER=16K

# all_recorded NAME COUNT: by the text report, since the JSON of so many threads is large.
all_recorded()
{
	is "$1" "$status $(ktau report | grep -oE '^work: [0-9]+ calls|^Lost:.*' | xargs) $(timeline-count ktau.out work)" \
		"0 work: $2 calls Lost: nothing. $2"
	rm -r ktau.out
}

for writer in env 'ktau run -q'; do
	# shellcheck disable=SC2086 # A command and its arguments.
	run $writer lives live_threads $live
	all_recorded "${writer%% -*}: $live threads record at once" $live
	# shellcheck disable=SC2086
	run $writer lives short_threads $short
	all_recorded "${writer%% -*}: so do $short short ones" $short
	[ -n "${SANITIZE:-}" ] || check "which leave no memory behind ($out KiB)" test "$out" -lt 1024
done

run env KTAU_TRACE=1 KTAU_BUFFER=16M crowd 50 1
[ -n "${SANITIZE:-}" ] || check "rings take memory as they are used ($out KiB)" test "$out" -lt 16384

finish
