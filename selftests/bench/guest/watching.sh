# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib.sh.
#
# All that the machine does in a minute while ktau attach watches idle threads and writes its recording
# and its metrics to ext4, less what it does without. The minute starts 20 s after the attach.

# minute: the share of a CPU that the machine uses, in millionths.
minute()
{
	calc "$(cost span run sleep 60) / 60e9 * 1e6"
}

# watching THREADS
watching()
(
	sleepers "$1" >ready &
	sleepers=$!
	trap 'kill $sleepers' EXIT
	until [ -s ready ]; do sleep 1; done
	plain=$(minute)
	ktau attach -q -o disk/run --metrics disk/ktau.prom $sleepers 2>notes &
	sleep 20
	watched=$(minute)
	kill $!
	wait $! || die "ktau attach failed: $(<notes)"
	saw KTAU "$(ktau report --json disk/run 2>errors | jq '[.nr_threads, (.intervals | length) / 80 * .nr_threads] | min | floor')" "$1"
	rm -r ready disk/run
	calc "$watched - $plain"
)

few=$(on_ext4 watching 100)
many=$(on_ext4 watching 1000)
row "1,000 idle threads: us a second" "$many" "100 threads" "$few" "<=5000"
