#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# User space builds without a warning on Debian 13, and passes the tests that need no module.

. "$(dirname "$0")/../lib/tap.sh"
. "$KTAU_SOURCE/selftests/matrix/root.bash"

host_tests trixie
finish
