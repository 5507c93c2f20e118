#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The README's test command passes on a fresh Debian 13, or on the one that KTAU_SUITE names. It
# runs as root, with this machine's cache of kernels. With KTAU_SUDO=1 a user runs it under sudo,
# and fetches them anew.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/matrix/root.bash"

fresh_root "${KTAU_SUITE:-trixie}"
if [ "${KTAU_SUDO:-}" = 1 ]; then
	check "$suite has a user" add_user &&
		passes "all tests pass on $suite, under sudo" as_alice 'sudo tools/bootstrap test'
else
	SHARE=1 passes "all tests pass on $suite, as root" in_root 'tools/bootstrap test'
fi
finish
