#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # Backquotes are Markdown's.
#
# The manual's links lead somewhere, a test runs each of its examples, and it has the options and
# variables that exist and no others.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"

# anchors PAGE: those of its headings, as GitHub makes them.
anchors()
{
	sed -nE '/^```/,/^```/d; s/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

# dead_links PAGE
dead_links()
{
	local link file

	grep -oE '\]\([^):]+\)' "$1" | while read -r link; do
		link=${link:2:-1} file=${link%#*}
		file=$(dirname "$1")/${file:-${1##*/}}
		[[ -e $file && ($link != *'#'* || $'\n'$(anchors "$file")$'\n' == *$'\n'${link#*#}$'\n'*) ]] ||
			echo "$link"
	done
}

# commands PAGE: each "ktau WORD..." in backquotes or in a command, up to "--" or anything that the
# shell would take.
commands()
{
	grep -oE '(`(sudo )?|^\$ (.* )?)ktau [a-z][^`|#;<>&]*' "$1" | sed -E 's/^.*[ `]ktau ([a-z]+)/\1/; s/ -- .*//'
}

# unknown_options PAGE
unknown_options()
{
	local words word help

	commands "$1" | sort -u | while read -r -a words; do
		# A line of modprobe's settings names the module, and then a parameter.
		[[ ${words[0]} != help && ${words[0]} != *=* ]] || continue
		help=$(ktau help "${words[0]}" 2>&1) || { echo "ktau ${words[0]}"; continue; }
		for word in "${words[@]:1}"; do
			[[ ! $word =~ ^(--[a-z][a-z-]*|-[a-zA-Z]$) ]] || grep -qE -- "${BASH_REMATCH[1]}([^a-z-]|$)" <<<"$help" ||
				echo "ktau ${words[0]} $word"
		done
	done
}

# loose_blocks PAGE: the lines of code that are neither examples, nor files for them, nor plain data.
loose_blocks()
{
	awk '/^```/ {
		fence = fence ? "" : $1
		if (fence && $0 !~ /^```(console .*|(c|fortran|python) [a-z]+\.[a-z0-9]+|text|ini|promql)$/)
			print
		next
	}
	!fence && last == "" && /^(    |\t)/ { print }
	fence == "```text" && /^(\$|sudo|ktau|make) / { print }
	{ last = $0 }' "$1"
}

# examples_not_run PAGE: a script that does not follow the manual must hold the command itself.
examples_not_run()
{
	local tests test command

	examples "$1" | while IFS=$'\t' read -r _ tests command; do
		for test in $tests; do
			! grep -qsF -e followed_all -e "$command" "$KTAU_SOURCE/$test" || continue 2
		done
		echo "$command"
	done
}

# not_in_manual WORD...
not_in_manual()
{
	local word

	[ $# -gt 0 ] || echo "there is nothing to look for"
	for word; do
		grep -qrE --include='*.md' -- "$word([^a-zA-Z_-]|$)" "$KTAU_SOURCE/Documentation" || echo "$word"
	done
}

tr "'" '`' >wrong.md <<'END'
# Top

See [this](nowhere.md#top), [that](wrong.md#top), [the end](#end) and 'ktau frobnicate'.

'''console selftests/project/host/judge.sh
$ KTAU_DIR=x ktau report --json --jason | jq --sort-keys
'''

'''console
$ ktau run -e x -- ls --all
'''

    ktau top
END
is "a dead link would be noticed" "$(dead_links wrong.md | xargs)" "nowhere.md#top #end"
is "and so would a wrong command or option" "$(unknown_options wrong.md | xargs)" "ktau frobnicate ktau report --jason"
is "a block that names no test" "$(loose_blocks wrong.md | xargs)" '```console ktau top'
is "and a command that its test does not run" "$(examples_not_run "$PWD/wrong.md" | wc -l)" 2
is "and an option that no page has" "$(not_in_manual --json --jason)" --jason

for page in "${manual_pages[@]}"; do
	name=${page#"$KTAU_SOURCE/"}
	is "$name: links and options" "$(dead_links "$page"; unknown_options "$page")" ""
	# These two pages show only how to start the tests and the benchmark themselves.
	[[ $name == @(CONTRIBUTING.md|*/benchmark.md) ]] ||
		is "$name: examples" "$(loose_blocks "$page"; examples_not_run "$page")" ""
done

mapfile -t options < <(ktau help | awk '/^  [a-z]/ && $1 != "help" { print $1 }' | xargs -n 1 ktau help |
		       sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' | sort -u)
silent "the manual has every option" not_in_manual "${options[@]}"
mapfile -t variables < <(grep -rohE '"KTAU_[A-Z_]*[A-Z]"' "$KTAU_SOURCE"/{libktau,tools/ktau} | tr -d '"' | sort -u)
silent "and every variable" not_in_manual "${variables[@]}"
finish
