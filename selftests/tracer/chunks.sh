# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests of what the library records. Source it after tap.sh.

programs=$KTAU_BUILD/selftests/programs
launcher=()

# read_chunks: model the recording in ktau.out, for "holds".
read_chunks()
{
	"$KTAU_BUILD/selftests/tracer/chunks-plain" ktau.out/*/*.ktau |
		jq -c -s -L "$KTAU_SOURCE/selftests/tracer" 'include "chunks"; model' >model.json
}

# record [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]: "run" one of $programs through $launcher, with
# a trace unless a variable says otherwise, and read its chunks.
record()
{
	local variables=(KTAU_TRACE=1)

	while [[ $1 == *=* ]]; do
		variables+=("$1")
		shift
	done
	rm -rf ktau.out
	# Hide the shell's message about a death by signal, which the tests expect.
	run env "${variables[@]}" "${launcher[@]}" "$programs/$1" "${@:2}" 2>/dev/null
	read_chunks
}

# holds NAME FILTER: FILTER, in the terms of chunks.jq, is true of the recording. The program
# exited with $expected, or else 0. The filter has its output as $out.
# shellcheck disable=SC2154 # "run" sets them.
holds()
{
	if [ "$status" -ne "${expected:-0}" ]; then
		fail "${launcher[*]:+collected: }$1" "exit status $status" "$err"
		return
	fi
	json "${launcher[*]:+collected: }$1" model.json -L "$KTAU_SOURCE/selftests/tracer" \
		--arg out "$out" "include \"chunks\"; $2" ||
		diag "$(jq -c -L "$KTAU_SOURCE/selftests/tracer" \
			'include "chunks"; {states: states, lost, calls: [.threads[:5][] | calls]}' model.json |
			cut -c -600)" "$out"
}
