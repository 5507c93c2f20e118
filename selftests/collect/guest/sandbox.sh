#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# A program under seccomp runs as it does alone, and what cannot be recorded is counted.

. "$(dirname "$0")/../../lib/recording.sh"

ulimit -c 0
count=0

# survives NAME FILTER ARGUMENT...: under ktau run, with no complaint.
survives()
{
	record run$((++count)) "${@:3}"
	is "$1: it runs" "$status $out $(matches -v 'recorded in' <<<"$err")" "0 ${expected:-done} "
	recorded "and is recorded" "$2"
}

# survives_alone NAME FILTER COMMAND...: the same without a collector.
survives_alone()
{
	run env KTAU_RECORD=1 KTAU_DIR=run$((++count)) "${@:3}"
	is "alone, $1: it runs" "$status $out $(matches -v 'recording in' <<<"$err")" "0 done "
	read_recording run$count
	recorded "and is recorded" "$2"
}

whole='.complete and .lost == {}'
stopped='calls("work") == 2 and (.problems | any(test("entered a sandbox")))'

survives "--io, with nothing but write()" "$whole"' and calls("write()") == 6' \
	--io confined-plain rules bare install prctl work 5
survives "--functions and a trace" '.complete and ([.threads[].regions[].calls] | max) >= 3000' \
	-t --functions confined-plain rules bare install seccomp work 3000
survives "new files, and no mmap()" '.complete and .lost.region_names == null and
	([.io.files[].write.bytes] | add) == 205' \
	--io confined-plain rules files install prctl files 200
survives "a static program" "$whole"' and calls("work") == 5' \
	confined-static rules usual install seccomp work 5
survives "a filter for all threads" '.complete and calls("work") == 5' \
	--io confined busy 3 rules files install tsync work 5
survives "strict mode" "$stopped" --io confined work 2 strict 0
survives "threads and children without a socket" "$whole"' and calls("work") == 7' \
	confined rules offline install prctl work 1 thread 2 fork 4
survives "and without any way out" \
	'calls("work") == 1 and .lost == {sandboxed_processes: 1, unwritten_profiles: 1}' \
	confined rules isolated install prctl work 1 thread 2 fork 4

expected=$'done\ndone' survives "a filter is known across system() and exec" \
	"$whole"' and calls("work") == 3' \
	--io confined rules harmless install prctl system 'confined work 1' exec confined work 2
for rules in isolated refusing; do
	expected=$'done\ndone' survives "$rules, programs run unwrapped" \
		'[.unwrapped_programs[].reason] == ["seccomp", "seccomp"]' \
		--io confined-plain rules $rules install seccomp spawn confined-plain system true
done
record unseen --io confined-static rules isolated install instruction exec confined-plain work 1
like "a filter that no library saw is found after an exec, and told" "$status $out $err" \
	'^0 done .*inherits a seccomp filter'
recorded "and counted" '.lost.sandboxed_processes == 1'
is "which leaves nothing behind" "$(find unseen -type p)" ""

# The guest has the files of its host, which may be a container.
rm -rf /.dockerenv /run/.containerenv /.singularity.d

# Like a container's runtime, this installs a filter that no library sees.
runtime=(confined-plain rules refusing_rare install instruction exec)
for program in "confined" "--io confined-plain"; do
	# shellcheck disable=SC2086 # An option and a program.
	run "${runtime[@]}" ktau run -q -o run$((++count)) $program work 3 thread 2
	read_recording run$count
	recorded "in a container, $program is recorded" "$whole"' and calls("work") == 5'
done
survives_alone "in a container" "$whole"' and calls("work") == 3' "${runtime[@]}" confined work 3
survives "a container that the run enters" "$whole"' and calls("work") == 3' \
	unshare -m sh -c 'mount -t tmpfs none /run && touch /run/.containerenv && exec "$@"' sh \
	"${runtime[@]}" confined work 3

survives_alone "a held file" 'calls("work") == 7 and .lost == {totals: 1}' \
	confined work 2 rules usual install prctl work 5
survives_alone "which children share" "$whole"' and calls("work") == 7' \
	confined-static rules isolated install prctl work 1 thread 2 fork 4
survives_alone "no way to write" "$stopped" confined work 2 rules mute install prctl work 5

run confined rules bare install prctl work 1
is "a program that does not record is safe too" "$status $out$err" "0 done"
run confined rules isolated install prctl rules harmless install prctl exec confined work 1
is "and so is one that inherits its filters" "$status $out$err" "0 done"

finish
