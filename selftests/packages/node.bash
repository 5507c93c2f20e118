# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See ../lib/tap.sh.
#
# Makes the guest a node on which KTAU can be installed, and tries what was installed.

# become_node DIRECTORY: of those that "prepare" made.
# Everything comes from $scratch: the checkout is hidden, and nothing of it is in PATH.
become_node()
{
	local release kernel

	release=$(uname -r)
	kernel=$(realpath "$KTAU_PACKAGES/kernel")
	cp -a "$KTAU_SOURCE/Documentation/examples" "$KTAU_PACKAGES/debian" .
	mkdir "$1"
	mount --bind "$KTAU_PACKAGES/$1" "$1" && defer umount "$scratch/$1"
	chmod 755 .
	export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive
	mount -t tmpfs none "$KTAU_SOURCE" && defer umount "$KTAU_SOURCE"

	# No other modules, over which depmod would take minutes; and the headers where their package would be.
	mount -t tmpfs none "/lib/modules/$release" && defer umount "/lib/modules/$release"
	touch "/lib/modules/$release"/modules.{order,builtin,builtin.modinfo}
	ln -s "$kernel/headers" "/lib/modules/$release/build"

	# Only unpacked: to install udev may upgrade all of systemd.
	dpkg --fsys-tarfile debian/udev_*.deb | tar -x --keep-directory-symlink -C / && rm debian/udev_*.deb
	/lib/systemd/systemd-udevd &>/dev/null &
	wait_for udevadm control --ping 2>/dev/null && defer udevadm control --exit
}

# Some device comes or goes, and udev reads the rules that there are now.
stir_udev()
{
	udevadm control --reload && udevadm trigger --settle /dev/null
}

# as USER 'COMMAND'
as()
{
	run setpriv --reuid "$1" --regid "$1" --init-groups env -C "/home/$1" HOME="/home/$1" sh -c "$2"
}

# The job that KTAU is for, done by a member of the group ktau.
main_job()
{
	check "modprobe ktau" modprobe ktau
	check "it cannot be told to lose data" test ! -e /sys/module/ktau/parameters/drop_exits
	udevadm settle
	is "udev gives the device to the group" "$(stat -c '%U:%G %a' /dev/ktau)" "root:ktau 660"
	useradd -m -U -G ktau member && defer userdel -r member
	useradd -m -U outsider && defer userdel -r outsider
	check "the administrator allows a function" ktau allow add vfs_write

	as member 'ktau doctor'
	like "the doctor finds nothing wrong" "$status $out" '^0 .*ok +functions.*ok +trial'

	as member "cc '$scratch/examples/checkpoint.c' -o checkpoint \$(pkg-config --cflags --libs ktau) &&
		   KTAU_EVENT=vfs_write ./checkpoint && ktau report --json >report.json"
	is "a member builds, runs and reports a program with regions" "$status" 0 || diag "$err"
	json "whose four saves each wrote once" /home/member/report.json \
		'[.threads[].regions[] | select(.name == "save") | .events.vfs_write.calls] == [4]'

	as member 'KTAU_TRACE=kernel ktau run -e vfs_write -- dd if=/dev/zero of=/dev/null count=7 status=none &&
		   ktau report --json >report.json && ktau export -f perfetto -o dd.pftrace'
	is "and measures one that is unmodified" "$status" 0 || diag "$err"
	json "which wrote seven times" /home/member/report.json \
		'.complete and [.threads[].regions[0].events.vfs_write.calls] == [7]'

	as member 'ktau run --io -- dd if=/dev/zero of=zeros count=7 status=none'
	like "and finds the wrapper for I/O" "$status $err" '^0 .*zeros'

	as outsider 'ktau doctor'
	like "anyone else is told of the group" "$status $out$err" '^1 .*group'
	check "the module unloads" wait_for rmmod ktau
}
