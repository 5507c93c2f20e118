#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual's links lead somewhere, and its commands and options exist.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

# dead_links PAGE
dead_links()
{
	local link

	grep -oE '\]\([^)#:]+[#)]' "$1" | while read -r link; do
		[ -e "$(dirname "$1")/${link:2:-1}" ] || echo "${link:2:-1}"
	done
}

# commands PAGE: each "ktau WORD..." in backquotes or at the start of a line of code, up to "--" or
# anything that the shell would take.
# shellcheck disable=SC2016 # Backquotes are Markdown's.
commands()
{
	awk '/^```/ { fenced = !fenced } fenced && !/^    / { $0 = "    " $0 } 1' "$1" |
		grep -oE '(`|^    +(\$ )?(sudo |[A-Z_]+=[^ ]+ )*)ktau [a-z][^`|#;<>&]*' |
		sed -E 's/^([^`]*[ ]|`)?ktau ([a-z]+)/\2/; s/ -- .*//'
}

# unknown_options PAGE
unknown_options()
{
	local words word help

	commands "$1" | sort -u | while read -r -a words; do
		# Messages start with the command's name and a colon.
		[[ ${words[0]} != *: && ${words[0]} != help ]] || continue
		help=$(ktau help "${words[0]}" 2>&1) || { echo "ktau ${words[0]}"; continue; }
		for word in "${words[@]:1}"; do
			[[ ! $word =~ ^(--[a-z][a-z-]*|-[a-zA-Z]$) ]] || grep -qE -- "${BASH_REMATCH[1]}([^a-z-]|$)" <<<"$help" ||
				echo "ktau ${words[0]} $word"
		done
	done
}

cat >wrong.md <<'END'
See [this](nowhere.md#top), [that](wrong.md) and `ktau frobnicate`.

    $ KTAU_DIR=x ktau report --json --jason | jq --sort-keys
    ktau run -e x -- ls --all
END
is "a dead link would be noticed" "$(dead_links wrong.md)" nowhere.md
is "and so would a wrong command or option" "$(unknown_options wrong.md | xargs)" "ktau frobnicate ktau report --jason"

for page in "$KTAU_SOURCE"/{,Documentation/{,*/}}*.md; do
	is "${page##*/}" "$(dead_links "$page"; unknown_options "$page")" ""
done
finish
