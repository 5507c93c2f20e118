#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The README's test command passes on a fresh Debian 13, for a user who runs it under sudo. CI runs
# it as root.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/matrix/root.bash"

fresh_root trixie
check "Debian 13 has a user" add_user &&
	passes "all tests pass there, under sudo" as_alice 'sudo tools/bootstrap test'
finish
