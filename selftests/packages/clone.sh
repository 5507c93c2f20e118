#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The steps of Documentation/administration.md install KTAU from a git clone, which can then go.
# The compiling was done by "prepare", outside the emulator.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/packages/node.bash"
. "$KTAU_SOURCE/selftests/project/manual.sh"

# shellcheck disable=SC2317 # The examples call it.
make()
{
	[[ $# -eq 0 || ${*: -1} == modules ]] || command make "$@"
}

become_node clone
defer groupdel ktau
cd clone || exit
echo "$PWD/ktau.ko" >modules.order	# It names the place of the build.
follow administration.md
followed_all
is "the module can be signed by hand" "$(modinfo -F signer ./ktau.ko)" "Site key"
cd ..
mount -t tmpfs none clone
main_job
rm -r /etc/ktau
umount clone
check "make uninstall" make -C clone uninstall
silent "leaves nothing" find /usr/local/{bin,lib,include,share/man} -maxdepth 3 -name '*ktau*'
finish
