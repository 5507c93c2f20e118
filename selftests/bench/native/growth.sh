# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# How the recording, the collector, the run and the report grow with the job: each scenario of
# selftests/programs/growth.c at a usual size, and at ten times that. Times are CPU time; that of a
# report is the best of five.

# cpu_ms COMMAND...: the CPU time of COMMAND and its descendants.
cpu_ms()
{
	local TIMEFORMAT='%3U %3S'

	{ time "$@" >output 2>errors; } 2>usage || die "$* failed: $(<errors)"
	awk '{ print 1000 * ($1 + $2) }' usage
}

report_ms()
{
	cpu_ms ktau report "${options[@]}"
}

# check TURNS: the recording has every turn.
check()
{
	if [ ${#options[@]} -gt 0 ]; then
		recorded "$1" 'select(.name | test("^write"))'
	else
		recorded "$1" 'select(.name == "work")'
	fi
}

# figures SCENARIO TURNS: print the recording's KiB, the collector's KiB, and the two times. The
# collector's peak is read once it has had time to write the job out.
figures()
{
	local run_ms peak

	rm -rf ktau.out
	# shellcheck disable=SC2016 # The inner shell expands them.
	run_ms=$(cpu_ms ktau run -q "${options[@]}" -- bash -c \
		'"$@" && sleep 0.5 && grep -x "Name:.ktau\|VmHWM:.*" /proc/$PPID/status' - \
		"$KTAU_BUILD/selftests/programs/growth" "$@")
	[ "$(field Name:)" = ktau ] && peak=$(field VmHWM:)
	check "$2"
	echo $(($(cat ktau.out/*/*.ktau | wc -c) / 1024)) "$peak" "$run_ms" "$(best 5 report_ms)"
}

# job LABEL SCENARIO TURNS [OPTION]
job()
{
	local options=("${@:4}") tenth whole small large

	tenth=$(figures "$2" "$3")
	whole=$(figures "$2" $((10 * $3)))
	read -ra small <<<"$tenth"
	read -ra large <<<"$whole"
	grows "$1: KiB" "${small[0]}" "${large[0]}"
	grows "  the collector's memory: KiB" "${small[1]}" "${large[1]}"
	grows "  the run: ms" "${small[2]}" "${large[2]}"
	grows "  the report: ms" "${small[3]}" "${large[3]}"
}

job "2,000 forks" forks 200
job "20,000 files" files 2000 --io
job "2,000 threads at once" threads 200
job "20,000 region names" names 2000
job "2,000 forks, a file each" forks_and_files 200 --io
job "2,000 forks, a name each" forks_and_names 200
job "2,000 threads, a name each" threads_and_names 200
