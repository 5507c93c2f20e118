#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The steps of Documentation/administration.md install KTAU from a git clone, which can then go.
# The compiling was done by "prepare", outside the emulator.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/packages/node.bash"

become_node clone
check "groupadd" groupadd --system ktau && defer groupdel ktau
check "make install" make -C clone install
echo "$PWD/clone/ktau.ko" >clone/modules.order	# It names the place of the build.
check "modules_install" make -C "/lib/modules/$(uname -r)/build" M="$PWD/clone" modules_install
check "depmod" depmod
mount -t tmpfs none clone
main_job
rm -r /etc/ktau
umount clone
check "make uninstall" make -C clone uninstall
silent "leaves nothing" find /usr/local/{bin,lib,include,share/man} -maxdepth 3 -name '*ktau*'
finish
