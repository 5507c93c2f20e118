#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau doctor tells its cases apart. What this kernel cannot be made to do is mocked by a file mounted
# over the one that reports it. Lockdown is real and comes last, so the next test gets a new guest.
# selftests/secureboot has signed modules.
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/live/live.sh"
. "$KTAU_SOURCE/selftests/lib/install.sh"

other_module=LD_PRELOAD=$KTAU_BUILD/selftests/counters/other_module.so
source=/sys/devices/system/clocksource/clocksource0/current_clocksource
lockdown=/sys/kernel/security/lockdown

# with FILE TEXT COMMAND...: run COMMAND while FILE seems to hold TEXT.
with()
{
	echo "$2" >mock
	mount --bind mock "$1"
	"${@:3}"
	umount "$1"
}

# finds NAME STATUS SUBJECTS REGEX: the last run found fault with just these subjects.
finds()
{
	like "$1" "$status $(awk '/^(FAIL|warn)/ { print $2 }' <<<"$out" | uniq | xargs)|$out" "^$2 $3\|.*$4"
}

run ktau doctor
finds "a sound node passes" 0 '' 'ok +trial'
run "${as_member[@]}" ktau doctor
finds "a member is told of the allow list" 0 functions 'fix: sudo ktau allow add'

run env "$other_module" MOCK_ABI=7 ktau doctor
finds "another ABI is named" 1 ABI 'version 7, .*needs version 1.*rmmod'
run env "$other_module" MOCK_ABI=7 "$counted" user
like "and the library reads nothing from it" "$status $out$err" '^1 the loaded.*version 7, .*version 1'

echo 0 >/sys/module/ktau/parameters/cycles
with $source hpet run ktau doctor
finds "a slow clock is a warning" 0 clock 'clock source hpet.*fix:'
with $source refined-jiffies run ktau doctor
finds "a coarse clock is unusable" 1 clock 'unusable.*once a tick.*fix:'
echo 1 >/sys/module/ktau/parameters/cycles

with /etc/group root:x:0: run "${as_stranger[@]}" ktau doctor
finds "no permission: no group" 1 permission 'fix: sudo groupadd'
with /etc/group ktau:x:4000: run "${as_stranger[@]}" ktau doctor
finds "no permission: not a member" 1 permission 'fix: sudo usermod -aG ktau'
with /etc/group ktau:x:4000:nobody run setpriv --reuid 65534 --regid 65534 --clear-groups ktau doctor
finds "no permission: a member since this login" 1 permission 'fix: log in again'
with /etc/group ktau:x:4444: run "${as_stranger[@]}" ktau doctor
finds "no permission: no udev rule" 1 permission 'fix: put 60-ktau.rules'

# The rule's matches are what udev reads from sysfs.
check "the udev rule matches the device" test -e "/sys/class/$(sed -nE \
	's/^SUBSYSTEM=="(.*)", KERNEL=="([^"]*)", GROUP="ktau", MODE="0660"$/\1\/\2/p' \
	"$KTAU_SOURCE/tools/packaging/60-ktau.rules")/dev"

wait_for rmmod ktau 2>/dev/null
run ktau doctor
like "no module" "$status $out" '^1 .*FAIL +module +ktau.ko is not loaded.*fix: .*modprobe ktau'
unlike "is not blamed on anything else" "$out" 'signature|permission|FAIL +kernel' 1

config=/boot/config-$(uname -r)
mkdir -p /boot
printf 'CONFIG_%s=y\n' MODULES NET KALLSYMS KPROBES KRETPROBES TRACEPOINTS DYNAMIC_FTRACE GLOB >"$config"
echo '# CONFIG_FTRACE_SYSCALLS is not set' >>"$config"
run ktau doctor
like "a missing kernel option" "$out" $'FAIL +kernel .*options: CONFIG_FTRACE_SYSCALLS\n.*fix: boot a kernel'
printf 'CONFIG_%s=y\n' FTRACE_SYSCALLS PREEMPT_RT >>"$config"
run ktau doctor
like "a real-time kernel" "$out" 'FAIL +kernel .*PREEMPT_RT'
sed -i /PREEMPT_RT/d "$config"
install_module "$KTAU_MODULES/ktau.ko"
run ktau doctor
like "a module that is only not loaded" "$out" $'ok +kernel .*is not loaded\n +fix: sudo modprobe ktau'
rm "$config"

"$KTAU_SOURCE/tools/vm/load"
echo integrity >$lockdown
run ktau doctor
finds "lockdown at integrity is no trouble once the module is loaded" 0 '' 'ok +functions'
echo confidentiality >$lockdown
run ktau doctor
finds "at confidentiality it is a warning" 0 functions 'fix: boot with lockdown=integrity'
run ktau list 'vfs_w*' fault
like "and ktau list offers no function" "$out|$err" '^fault\|ktau: [0-9]+ more.*under lockdown'

wait_for rmmod ktau 2>/dev/null
run modprobe ktau
run ktau doctor
like "a module that lockdown refused" "$out" \
	'FAIL +signature +lockdown.*ktau.ko is not signed.*fix: sign.*says: unsigned module loading is restricted'
echo 1 >/sys/module/module/parameters/sig_enforce
run modprobe ktau
with $lockdown '[none] integrity confidentiality' run ktau doctor
like "a rejected signature" "$out" \
	'FAIL +signature +module.sig_enforce.*fix: sign.*says: Loading of unsigned module is rejected'

finish
