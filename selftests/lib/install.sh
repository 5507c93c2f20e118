# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For guest tests that install the module. Source it after tap.sh.

# install_module FILE: as the only one that modprobe knows, since depmod takes minutes over all.
install_module()
{
	local directory

	directory=/lib/modules/$(uname -r)
	mount -t tmpfs none "$directory" && defer umount "$directory"
	cp "$1" "$directory/ktau.ko"
	depmod 2>/dev/null
}
