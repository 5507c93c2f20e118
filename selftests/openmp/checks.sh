# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../diagnosis/host/diagnosis.sh.
#
# The checks that causes.sh adds to those of "make diagnosis".

# has TEST FILTER
has()
{
	json "$name: $1" report.json "$2" || diag "$(<report.txt)"
}

# shows OPTION REGEX
shows()
{
	like "$name: $1 shows it" "$(ktau report "$1" "$run" 2>&1 | tr -s ' \n' ' ')" "$2"
}

adds_up()
{
	check "$name: the figures add up, and the timeline nests" "$KTAU_BUILD/selftests/openmp/check" "$run"
}

barrier_is_traced()
{
	has "the barrier takes as long in the timeline" ".openmp.waits[0].wait_ns - $(
		"$KTAU_BUILD/selftests/openmp/check" "$run" | awk -F '\t' '/parallel barrier/ { print $3 }'
		) | fabs < 1e5"
}
