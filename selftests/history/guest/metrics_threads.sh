#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once

. "$(dirname "$0")/../../lib/recording.sh"

# follow FILE COUNT: read it again and again, and append that many of its versions to FILE.seen.
follow()
{
	local text last='' count=0 deadline=$((SECONDS + 120))

	while ((count < $2 && SECONDS < deadline)); do
		text=$(<"$1")
		[ "$text" = "$last" ] || { printf '%s\n\f' "$text" >>"$1.seen" && count=$((count + 1)); }
		last=$text
	done
}

# Threads and processes come and go, while the shell that waits for "end" never wakes.
mkfifo end
cp /bin/sh waiter
ktau run -q -o churn --keep 8M --interval 250ms --metrics churn.prom -- sh -c './waiter -c "read -r line <end" &
	until [ -e stop ]; do subject churn 5 fork 3 writes 7 >/dev/null; echo >>rounds; done; wait' &
watcher=$!
wait_for grep -qs '"waiter",reason="pipe",idle="false"} [1-9]' churn.prom
follow churn.prom 5
touch stop
echo >end
finished $watcher
cat churn.prom >>churn.prom.seen
read_recording churn

# jq takes seconds to start under emulation, so it runs once. Only the report looks at stacks and
# regions, so the reasons of waits may differ.
jq -Rsc -L "$KTAU_SOURCE/selftests/history" --slurpfile report "$recording" 'include "metrics";
	[split("\f")[] | series] as $versions | $versions[-1] |
	[$versions[] | total("ktau_running") and (total("ktau_threads") == null or total("ktau_syscall_cpu"))],
	[range(1; $versions | length) as $n | $versions[$n - 1] | to_entries[] |
		select((.key | contains("_total{")) and $versions[$n][.key] < .value)],
	($versions[-3:-1] | map(total("ktau_wait_seconds_total{program=\"waiter\"") - total("ktau_last_update")) |
		.[1] - .[0] | fabs < 0.01),
	total("ktau_syscalls_total{program=\"subject\",syscall=\"sys_write\""),
	[differences($report[0]; 0.001) | select(startswith("ktau_wait") | not)],
	(total("ktau_wait") - (with_entries(select(.key | contains("\"blocked\""))) | total("ktau_thread_seconds")) |
		fabs < 0.001)' churn.prom.seen >answers
mapfile -t answers <answers
is "each version was whole" "${answers[0]}" '[true,true,true,true,true,true]'
is "no counter fell or went away" "${answers[1]}" '[]'
is "a thread that sleeps on gains the time between two versions" "${answers[2]}" true
is "the writes are all there" "${answers[3]}" $(($(wc -l <rounds) * (5 * 10 + 3 + 7 + 1)))
is "the final figures are the report's" "${answers[4]}" '[]'
is "and the waits add up to blocked" "${answers[5]}" true

mkdir /sys/fs/cgroup/metered
sleep 600 &
sleeper=$!
echo $sleeper >/sys/fs/cgroup/metered/cgroup.procs
run ktau attach -q -o unit -d 1.5 -e vfs_read --cgroup /metered --metrics unit.prom
like "ktau attach names its cgroup" "$status $(<unit.prom)" \
	'^0 .*ktau_thread_seconds_total\{program="sleep",state="blocked",cgroup="/metered"\} [1-9]'
like "and kernel functions are a state" "$(<unit.prom)" 'state="function"'
kill $sleeper
finished $sleeper
rmdir /sys/fs/cgroup/metered
finish
