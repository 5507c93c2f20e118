# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034 # Those are jq's variables; the tests read the rest.
#
# For the tests of --openmp, in place of tap.sh.

. "$(dirname "${BASH_SOURCE[0]}")/../wrap/lib.sh"

sources=$KTAU_SOURCE/selftests/openmp
built=$KTAU_BUILD/selftests/openmp

# Threads that sleep at once take less of a busy machine.
export OMP_WAIT_POLICY=passive

# The line of the parallel region in loads.c.
solve_line=$(grep -n 'place: solve' "$sources/loads.c" | cut -d : -f 1)

# The only barrier of a program, in its report.
barrier='(.openmp.waits[] | select(.kind == "parallel barrier"))'

# holds TEST [JQ-OPTION...] FILTER: for the latest report.
holds()
{
	json "$1" "$report" --argjson line "$solve_line" "${@:2}" ||
		diag "$(jq -c '{lost, findings: [.findings[].text], openmp}' "$report")"
}

# is_well_nested TEST: the latest run lost nothing, and its timeline has the calls of its profile.
is_well_nested()
{
	run "$built/check" "$KTAU_DIR"
	is "$1" "$status $(query -c .lost) $(cut -f 1,2,4 <<<"$out" | sed "s, @[0-9a-f]*,," | sort)" \
		"0 {} $(query '[.threads[].regions[1:][]] | group_by(.name)[] |
			"\(.[0].name)\t\(map(.calls) | add)\t0"' | sort)" || diag "$err"
}

# kind_calls KIND: of all regions of that kind.
kind_calls()
{
	query --arg kind "$1" '[.threads[].regions[] | select(.name | test("^omp \($kind) [^ ]+( \\(.*)?$")).calls] | add // 0'
}
