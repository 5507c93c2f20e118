# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # See tap.sh.
#
# Running the manual's examples as they are written. Source it after tap.sh.
#
# A block that is fenced as "console TEST..." belongs to those tests. Each of them calls "follow" for
# the pages that have its blocks, and "followed_all" at its end.

manual_pages=("$KTAU_SOURCE"/{,Documentation/{,*/}}*.md)

# examples PAGE...: a line for each command, with its page, its tests and itself, separated by tabs.
examples()
{
	awk -v top="$KTAU_SOURCE/" '
		/^```/ { console = $1 == "```console"; tests = substr($0, 12) }
		console && sub(/^\$ /, "") {
			sub(/ +# .*/, "")
			print substr(FILENAME, length(top) + 1) "\t" (tests ? tests : "-") "\t" $0
		}' "$@"
}

# They are read now, since some tests hide the checkout.
mapfile -t own_examples < <(examples "${manual_pages[@]}" | grep -F "selftests/${0##*selftests/}")
declare -A followed

# save_sources PAGE: write each block that is fenced as "LANGUAGE NAME" to the file NAME.
save_sources()
{
	awk '/^```/ { file = $1 == "```console" ? "" : $2; next } file { print >file }' \
		"$KTAU_SOURCE/Documentation/$1"
}

# A guest's tests are root already, and no other test may become root.
sudo()
{
	[ -f /mnt/out/.guest/job ] && "$@"
}

# follow PAGE [REGEX]: run this test's commands of that page, or those of them that match, in this
# shell. Each must succeed. $shown gets what they printed.
follow()
{
	local example page command

	shown=
	for example in "${own_examples[@]}"; do
		IFS=$'\t' read -r page _ command <<<"$example"
		[[ $page == "Documentation/$1" && $command =~ ${2:-.} ]] || continue
		followed[$command]=1
		# A command in the background keeps writing to its file.
		rm -f "$scratch/.check"
		check "$1: $command" eval "$command" </dev/null
		shown+=$(<"$scratch/.check")$'\n'
	done
}

not_followed()
{
	local example

	[ ${#own_examples[@]} -gt 0 ] || echo "no example names this test"
	for example in "${own_examples[@]}"; do
		[ -n "${followed[${example##*$'\t'}]:-}" ] || echo "$example"
	done
}

followed_all()
{
	silent "every example that names this test was run" not_followed
}
