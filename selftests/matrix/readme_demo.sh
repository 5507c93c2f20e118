#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The README's demo works on a fresh Debian 13 and a fresh Debian 12, as root and through sudo.
# On each, the first run installs and builds, and the second goes on from there. Debian 13 fetches
# the guest's kernel for itself, and Debian 12 takes it from this machine's cache.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/matrix/root.bash"

# demo NAME COMMAND...
demo()
{
	local timelines=$root/home/alice/ktau/build/demo

	rm -rf "$timelines"
	run "${@:2}"
	is "$1: the demo runs" "$status" 0 || { diag "$(tail -n 40 <<<"$out"$'\n'"$err")"; return 1; }
	like "and reports on both programs" "$out" 'ktau report.*save.*vfs_write.*ktau run.*sys_fdatasync'
	is "and leaves both timelines" "$(find "$timelines" -name '*.pftrace' -size +1 | wc -l)" 2
}

# lend_cache: alice cannot lock what is in the shared cache, so hers has links to it. They are
# relative, since a guest first sees this root under another directory.
lend_cache()
{
	local kernel busybox

	kernel=$("$KTAU_SOURCE/tools/vm/fetch" 6.1) && busybox=$("$KTAU_SOURCE/tools/vm/fetch" busybox) &&
		in_root "chmod o+rx /root && chown -R alice: /home/alice" &&
		as_alice "mkdir -p ~/.cache/ktau/kernels && cd ~/.cache/ktau &&
			  ln -sr ${kernel@Q} kernels && ln -sr ${busybox@Q} ."
}

debian_13()
{
	fresh_root trixie
	check "Debian 13 has a user" add_user || return
	demo "Debian 13, as a user who may use sudo" as_alice 'tools/bootstrap demo' || return
	demo "Debian 13, as root" in_root 'cd ~alice/ktau && KTAU_CACHE=~alice/.cache/ktau O= tools/bootstrap demo'
}

debian_12()
{
	local -x SHARE=1

	fresh_root bookworm
	check "Debian 12 has a user" add_user || return
	demo "Debian 12, as root" in_root 'cd ~alice/ktau && O= tools/bootstrap demo' || return
	check "the user takes the build over" lend_cache || return
	demo "Debian 12, under sudo" as_alice 'sudo tools/bootstrap demo' || return
	silent "and nothing in the user's home belongs to root" find "$root/home/alice" -user root
}

debian_13
debian_12
finish
