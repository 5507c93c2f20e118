#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The Debian packages install, DKMS builds the module, a user does the main job, and a purge
# leaves nothing. Unless KTAU_COMPILE=1, the compiler that DKMS runs finds its results in a cache.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/packages/node.bash"
. "$KTAU_SOURCE/selftests/project/manual.sh"

# These stand in for two of the manual's commands: "prepare" has made the packages, and the guest has
# its headers already.
# shellcheck disable=SC2317 # The examples call them.
{
	make()
	{
		mkdir build && ln -s ../ktau build/deb
	}

	# udev reads the rule before the packages are configured.
	apt()
	{
		dpkg --unpack --no-triggers "${@:3}" && stir_udev && dpkg --configure --no-triggers "${packages[@]}" && return
		cat /var/lib/dkms/ktau/*/build/make.log
		return 1
	}
}

cp -a "$KTAU_PACKAGES/ccache" .
become_node ktau
[ "${KTAU_COMPILE:-}" = 1 ] || export CCACHE_DIR=$scratch/ccache PATH=/usr/lib/ccache:$PATH
mapfile -t packages < <(basename -a ktau/*.deb | cut -d _ -f 1)
check "DKMS installs" dpkg --install --no-triggers debian/*.deb
defer groupdel ktau
useradd alice && defer userdel alice
follow administration.md
followed_all
like "DKMS has built and installed the module" "$(dkms status ktau)" "$(uname -r).*: installed"
is "and has signed it" "$(modinfo -F signer ktau)" "DKMS module signing key"
cp "$(modinfo -n ktau)" /var/lib/dkms/mok.pub /var/lib/dkms/ktau/*/*/*/log/make.log "$OUT"
diag "$(ccache --show-stats)"
for page in 1/ktau-run 3/ktau_enter 7/ktau; do
	check "there is a page ${page#*/}(${page%/*})" test -f "/usr/share/man/man$page.${page%/*}.gz"
done
silent "ktaud is switched on for nobody" find /etc/systemd -name ktaud.service
check "the template for a service is there" test -f /usr/lib/systemd/system/ktau@.service -a -x /usr/share/ktau/prune-runs
main_job

check "the packages are purged" dpkg --purge --no-triggers "${packages[@]}"
silent "and the module and the allow list with them" \
	find /lib/modules/*/ /usr/src /var/lib/dkms /etc -maxdepth 3 -name 'ktau*'
finish
