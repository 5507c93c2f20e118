#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The Debian packages install, DKMS builds the module, a user does the main job, and a purge
# leaves nothing.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/packages/node.bash"

become_node ktau
check "the packages install" dpkg -i --no-triggers debian/*.deb ktau/*.deb || cat /var/lib/dkms/ktau/*/build/make.log
like "DKMS has built and installed the module" "$(dkms status ktau)" "$(uname -r).*: installed"
for page in 1/ktau-run 3/ktau_enter 7/ktau; do
	check "there is a page ${page#*/}(${page%/*})" test -f "/usr/share/man/man$page.${page%/*}.gz"
done
main_job

mapfile -t packages < <(basename -a ktau/*.deb | cut -d _ -f 1)
check "the packages are purged" dpkg --purge --no-triggers "${packages[@]}"
is "and the module with them" "$(find /lib/modules/ /usr/src /var/lib/dkms -maxdepth 4 -name 'ktau*')" ""
finish
