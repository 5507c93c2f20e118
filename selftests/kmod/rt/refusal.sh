#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# On a PREEMPT_RT kernel the module refuses to load, says why, and leaves nothing behind.

. "$(dirname "$0")/../../lib/tap.sh"

is "the kernel is PREEMPT_RT" "$(</sys/kernel/realtime)" 1
for engine in ftrace kretprobe; do
	dmesg --clear
	run insmod "$KTAU_MODULES/ktau.ko" engine=$engine
	is "$engine: the module is refused" "$status" 1
	like "$engine: the log says why" "$(dmesg)" 'ktau: [^[]*PREEMPT_RT'
	check "$engine: nothing is left" test ! -e /dev/ktau -a ! -e /sys/module/ktau
done
finish
