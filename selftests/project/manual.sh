# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See tap.sh.
#
# Running the command lines of the manual's reference pages. Source it after tap.sh.

# try_examples PAGE COMMANDS: each indented line of PAGE that calls one of ktau's COMMANDS, a regular
# expression, succeeds. A synopsis, which has brackets, is no example.
try_examples()
{
	local line lines

	mapfile -t lines < <(sed -nE "/ \[/d; s/^    (\\$ |sudo )?(([A-Z_]+=[^ ]+ )*ktau ($2)( .*)?)$/\2/p" "$1")
	for line in "${lines[@]}"; do
		check "${1##*/}: ${line%% #*}" bash -o pipefail -c "$line"
	done
	[ ${#lines[@]} -gt 0 ] || fail "${1##*/} has examples of $2"
}
