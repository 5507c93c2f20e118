# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For a test that starts on the host, but needs a guest to itself. Source it before tap.sh.

in_guest()
{
	[ -f /mnt/out/.guest/job ]
}

# Unless this is it, run the test again in a guest with the modules loaded. The variables of
# tools/vm/boot apply.
move_to_guest()
{
	local vm

	if in_guest; then
		# MPI asks for many kinds of socket, and each would start modprobe.
		echo >/proc/sys/kernel/modprobe
		return
	fi
	vm=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../tools/vm")
	KTAU_MODULES=$("$vm/modules" 6.12) || exit
	KTAU_MODULES=$KTAU_MODULES KTAU_ENGINE=ftrace exec "$vm/boot" 6.12 "${vm@Q}/load && bash ${0@Q}"
}

guest_uid=4001

# Make an ordinary user who may use the module.
add_user()
{
	echo "ktau:x:$guest_uid:" >>/etc/group
	echo "tester:x:$guest_uid:$guest_uid::/home/tester:/bin/sh" >>/etc/passwd
	install -d -o $guest_uid /home/tester
	chgrp $guest_uid /dev/ktau
}

as_user()
{
	HOME=/home/tester setpriv --reuid $guest_uid --regid $guest_uid --clear-groups "$@"
}
