#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # Those are jq's variables.
#
# Imbalance, waits and idle workers without the module. The machine may be busy, so this checks only
# what that cannot change. ../causes.sh has the figures.

. "$(dirname "$0")/../lib.sh"

for compiler in gcc clang; do
	KTAU_TRACE=1 measure --openmp -- "$built/loads-$compiler" 4 1s 150s 1s
	holds "$compiler: the first finding names the construct and the thread" '. as $r | .findings[0] |
		.kind == "imbalance" and .object == "thread 1" and .where.function == "solve" and
		.where.line == $line and
		(.text | contains("[\($r.threads[$r.openmp.waits[0].imbalance.id].tid)], which had more work"))'
	holds "$compiler: the primary thread and a worker wait for it" \
		'[.openmp.threads[] | select(.wait_ns > 300e6)] | length == 2'

	for end in '' KILLED=1; do
		KTAU_TRACE=1 measure --openmp -- env PAUSE_MS=400 $end "$built/loads-$compiler" 2 50s 1s 2>/dev/null
		holds "$compiler $end: a worker is idle between regions, and after the last" '
			.openmp.threads[1] as $w | $w.idle_ns >= 799e6 and
			$w.work_ns + $w.wait_ns + $w.idle_ns == .threads[1].regions[0].incl_ns and
			$w.work_ns + $w.wait_ns <= .threads[0].regions[1].incl_ns and
			(.threads[1].regions[1:] | all(.calls == 2))'
		is_well_nested "$compiler $end: its last calls end in the timeline too"
		is "$compiler $end: at the same time" "$(awk -F '\t' '/parallel barrier/ { print $3 }' <<<"$out")" \
			"$(query "$barrier.wait_ns")"
	done
done
like "the page has the waits" "$(ktau report --html 2>&1)" "id='openmp'.*omp parallel barrier solve"

measure --openmp -- "$built/loads-gcc" 3 50l 50l 50l
holds "a critical section is a lock" '.findings[0].kind == "lock" and
	(.findings[0].text | test("OpenMP critical section in bear \\(loads.c:[0-9]+\\), 9 times"))'

finish
