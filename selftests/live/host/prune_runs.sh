#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The script with which ktau@.service bounds its directory.
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

# add NAME DAYS-AGO FILE: a directory with one file of 100 KiB, which no file system can compress.
add()
{
	mkdir -p "state/$1"
	head -c 100K /dev/urandom >"state/$1/$3"
	sync "state/$1/$3"
	touch -d "$2 days ago" "state/$1"
}

# Print what is left.
prune()
{
	"$KTAU_SOURCE/tools/packaging/systemd/prune-runs" state "$1" && (cd state && printf '%s,' *)
}

mkdir state
check "the first start finds nothing to remove" prune 1M
add a-newest 1 1.ktau
add 'b b' 3 1.ktau
add c 2 1.ktau
add d-oldest 4 1.ktau
add notes 5 notes.txt

is "runs that fit stay" "$(prune 1G)" "a-newest,b b,c,d-oldest,notes,"
run prune lots
like "a size that is none is refused" "$status $err" "^2 .*not 'lots'"
is "the oldest go first, whatever their names" "$(prune '280 KiB')" "a-newest,c,notes,"
is "the newest always stays, and what is no run" "$(prune 0)" "a-newest,notes,"
finish
