# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# What waits, stalls, latencies and stacks add to a watch that has all else that "ktau run" asks for.

# added LABEL OPERATION SLEEPS GOAL
added()
{
	local with without

	without=$(cost turns "$2" without)
	with=$(cost turns "$2" with)
	saw getrusage "$(field sleeps)" "$3"
	row "$1" "$(calc "$with - $without")" "" "" "$(in_instructions "$4")"
}

added "Waits: more for a system call" getppid 0 "<=10"
added "Waits: more for a pipe's turn" pipe 9900 "<=150"
added "Waits: more for a futex's turn" futex 9900 "<=150"
