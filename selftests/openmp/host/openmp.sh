#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # Those are jq's and awk's variables.
#
# Each construct is a region with exact counts, for each compiler, and the timeline stays nested.

. "$(dirname "$0")/../lib.sh"

# expected SOURCE COMPILER: "KIND FUNCTION FILE:LINE CALLS" for the comments in SOURCE.
expected()
{
	awk -v compiler="$2" -v file="${1##*/}" '
		match($0, /^(static APART void|subroutine) [a-z]+/) {
			name = substr($0, 1, RLENGTH)
			sub(/.* /, "", name)
		}
		match($0, /(\/\*|!) [a-z ]+: [0-9].*/) {
			count = split(substr($0, RSTART + 2), counts, /, /)
			for (i = 1; i <= count; i++) {
				split(counts[i], part, /: /)
				sub("^ ?(" compiler " )?", "", part[1])
				if (part[1] !~ /^(gcc|clang) /)
					printf "%s\t%s\t%s:%d\t%d\n", part[1], name, file, NR, part[2]
			}
		}' "$1" | sort
}

found()
{
	query '[.threads[].regions[1:][]] | group_by(.name)[] |
		(.[0].name | capture("^omp (?<kind>.*) (?<function>[^ ]+) \\((?<place>.*)\\)$")) as $n |
		[$n.kind, $n.function, $n.place, (map(.calls) | add)] | @tsv' | sort
}

by_function()
{
	awk -F '\t' '{ calls[$1 " in " $2] += $4 } END { for (key in calls) print key, calls[key] }' | sort
}

# counts PROGRAM SOURCE COMPILER KINDS: all counts are right, and so are the lines of these KINDS.
counts()
{
	local exact="^($4)"$'\t'

	KTAU_TRACE=1 measure --openmp -- "$built/$1"
	is "$1 computes what it does alone" "$status $out" "0 $("$built/$1")" || diag "$err"
	is "$1: the calls of each construct" "$(found | by_function)" \
		"$(expected "$sources/$2" "$3" | by_function)"
	if { [ "$3" = gcc ] && is_older gcc 11; } || { [ "$3" = clang ] && is_older clang 12; }; then
		skip "$1: their lines" "with this compiler and its runtime, some have a line nearby"
	else
		is "$1: their lines" "$(found | grep -E "$exact")" \
			"$(expected "$sources/$2" "$3" | grep -E "$exact")"
	fi
	is_well_nested "$1: the timeline"
}

counts constructs-clang constructs.c clang '(parallel|fork|for|sections|single|critical|ordered|lock|task|taskloop|taskwait|barrier)( barrier| wait)?'
holds "Clang's runtime is measured through OMPT" '.openmp.runtimes | map(.use) == ["ompt"]'
holds "a region has its group, file and line, and the figures are no values" '
	all(.threads[].regions[1:][]; (.group | startswith("OpenMP")) and
		(.file | endswith("constructs.c")) and .line > 0) and all(.threads[]; .values == {})'

# GCC gives its other calls the line of some statement nearby.
counts constructs-gcc constructs.c gcc 'parallel|parallel barrier|task|taskloop|lock wait'
holds "GCC's runtime stays, and is wrapped" \
	'.openmp.runtimes == [{library: "libgomp.so.1", use: "wrapped", processes: 1}]'
counts constructs-gfortran constructs.f90 gcc 'parallel|parallel barrier|task|lock wait'

mkdir stand-in
ln -s "$(ldd "$built/constructs-clang" | awk '/libomp/ { print $3 }')" stand-in/libgomp.so.1
LD_LIBRARY_PATH=stand-in KTAU_TRACE=1 measure --openmp -- "$built/constructs-gcc"
is "GCC's code on LLVM's runtime is counted once" \
	"$out $(query '.openmp.runtimes[].use') $(kind_calls 'parallel barrier') $(kind_calls 'lock wait')" \
	"$("$built/constructs-gcc") ompt 90 50"
is_well_nested "and nested"

# CASE:KIND:CALLS
for compiler in gcc clang; do
	for case in nested:parallel:140 untied:task:400 deep:task:6020 'cancelled:parallel barrier:120' \
		    data:parallel:60 sizes:parallel:210 primaries:parallel:420 league:: forked:parallel:210 \
		    cancelled_dynamic:for:30 'contended:lock wait:30'; do
		IFS=: read -r name kind count <<<"$case"
		[ "$compiler $name" != "clang cancelled_dynamic" ] || continue
		if [ "$compiler $name" = "clang cancelled" ] && is_older clang 12; then
			skip "$compiler, $name" "this runtime can hang there, also without KTAU"
			continue
		fi
		export OMP_CANCELLATION=false KTAU_BUFFER=8M
		[[ $name != cancelled* ]] || OMP_CANCELLATION=true
		# Before GCC 11, teams nest only if this is set too.
		unset OMP_NESTED
		[ "$compiler $name" != "gcc nested" ] || export OMP_NESTED=true
		KTAU_TRACE=1 measure --openmp -- "$built/nesting-$compiler" "$name"
		is "$compiler, $name: the result and the calls" "$status $out ${kind:+$(kind_calls "$kind")}" \
			"0 $("$built/nesting-$compiler" "$name") $count"
		is_well_nested "$compiler, $name: the timeline"
	done
done

gcc -O2 -fopenmp -finstrument-functions -o instrumented "$sources/constructs.c"
KTAU_TRACE=1 measure --openmp -- ./instrumented
is_well_nested "constructs and instrumented functions nest"
like "without debug data a construct has its function and offset" "$(query '.openmp.waits[].name')" \
	'omp parallel barrier loops \(instrumented\+0x[0-9a-f]+\)'

finish
