# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the tests of the wrappers, in place of tap.sh.

. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

PATH=$KTAU_BUILD/selftests/wrap:$PATH
export KTAU_DIR=$scratch/.runs LC_ALL=C
report=$scratch/.report.json

# Read the only run into $report.
load_report()
{
	ktau report --json >"$report" 2>"$scratch/.report.err" || diag "$(<"$scratch/.report.err")"
}

# measure OPTION... -- COMMAND...: as "run ktau run", and leave the report in $report.
measure()
{
	rm -rf "$KTAU_DIR"
	run ktau run --quiet "$@"
	load_report
}

# measure_alone [VARIABLE=VALUE...] COMMAND...: likewise, for a program that records by itself.
measure_alone()
{
	rm -rf "$KTAU_DIR"
	run env KTAU_RECORD=1 "$@"
	load_report
}

# query [JQ-OPTION...] FILTER
query()
{
	jq -r "$@" "$report"
}

# bytes FILE...: "READ/WRITTEN" for each.
bytes()
{
	# shellcheck disable=SC2016 # These are jq's variables.
	jq -r '[$ARGS.positional[] as $name | [.io.files[] | select(.name == $name)][0] |
		"\(.read.bytes)/\(.write.bytes)"] | join(" ")' --args "$@" <"$report"
}

# Each path of regions below the root, with its calls, in one line.
paths()
{
	# shellcheck disable=SC2016 # These are jq's variables.
	query '[.threads[].paths | . as $all |
		def path: if .parent == 0 then .name else ($all[.parent] | path) + ">" + .name end;
		.[1:][] | "\(path):\(.calls)"] | sort | join(" ")'
}

# calls REGION: in all threads.
calls()
{
	# shellcheck disable=SC2016 # That is jq's variable.
	query --arg name "$1" '[.threads[].regions[1:][] | select(.name == $name).calls] | add // 0'
}

# lost CAUSE
lost()
{
	query ".lost.$1 // 0"
}

# check_allocator LIBRARY [VARIABLE=VALUE...]: it starts beside an allocator, in either order.
check_allocator()
{
	local library=$KTAU_BUILD/lib/$1 allocator=$KTAU_BUILD/selftests/wrap/allocator.so order

	for order in "$library $allocator" "$allocator $library"; do
		measure_alone "${@:2}" LD_PRELOAD="$order" io_faults teardown
		check "$1 beside an allocator with regions (${order##*/} last)" \
			test "$status $(query .complete)" = "0 true" -a "$out" -gt 0 -a "$(calls allocate)" -ge "$out"
	done
}
