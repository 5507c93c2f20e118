# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# line FILE LABEL: the number of the line of this folder's FILE that has that label.
line()
{
	grep -n "label: $2\b" "$KTAU_SOURCE/selftests/unwind/$1" | cut -d : -f 1
}

# at FILE LABEL: a regular expression for that position, as stacks_of prints it.
at()
{
	echo "\\([^ ]*$1:$(line "$1" "$2")\\);"
}
