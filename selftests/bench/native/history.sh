# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# The collector and the report on generated input, with the default --keep and --interval. The month
# has 100 threads, each of which runs in one second out of ten on average, and a neighbour for two
# seconds of its first night. The short processes come 100 a second, beside 4 busy threads.

keep=$((128 << 20))

# rows NAME PROCESSES ARGUMENT...
rows()
{
	local largest user system kibibytes form

	largest=$(/usr/bin/time -f '%M' -o usage "$KTAU_BUILD/selftests/history/generate" run --keep $keep "${@:3}")
	row "$1: largest file, MiB" "$(calc "$largest / 1048576")" "" "" "<=$((keep >> 20))"
	row "  the collector's memory: MiB" "$(calc "$(<usage) / 1024")" "" "" "<=64"
	for form in "" --html --json; do
		/usr/bin/time -f '%U %S %M' -o usage ktau report $form run >"report$form" 2>errors ||
			die "ktau report failed: $(<errors)"
		read -r user system kibibytes <usage
		row "  ktau report${form:+ $form}: CPU s" "$(calc "$user + $system")" "" "" "<=3"
		row "    its memory: MiB" "$(calc "$kibibytes / 1024")" "" "" -
	done
	[[ $(jq .nr_processes report--json) == "$2" ]] || die "$1 does not have $2 processes: $(head -n 4 report)"
	rm -r run
}

rows "100,000 short processes" 100002 --seconds 1000 --children 100 --programs 20
rows "A month of 100 threads" 1 --seconds $((30 * 86400)) --threads 100 --duty 10 --daily 0.4 \
	neighbour@7200+2
grep -q 'hog' report || die "the report on the month has lost the neighbour"
