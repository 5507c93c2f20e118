#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau run as the program and its caller see it, and without the module.
# shellcheck disable=SC2016 # Inner shells expand their own variables.

. "$(dirname "$0")/../../lib/recording.sh"

ulimit -c 0

run ktau run sh -c 'echo out; echo err >&2; exit 7'
is "the exit status is the program's" "$status" 7
is "and so is standard output" "$out" out
like "the report follows on standard error" "$err" $'err\n.*ktau\.out/'
is "standard input is passed on" "$(echo in | ktau run cat 2>/dev/null)" in
is "a death by signal is imitated" \
	"$(perl -e 'system @ARGV; print $?' ktau run -q subject raise 6 2>/dev/null)" 6

echo 'echo no line' >lines && chmod +x lines && touch data
echo '#!/nonexistent' >orphan && chmod +x orphan
run ktau run -q ./lines
is "a script needs no #! line" "$status $out" "0 no line"
run ktau run -o none lines
like "a missing program is 127" "$status $err" '^127 .*not found in PATH; try ./lines'
run ktau run -o none ./data
like "one that cannot be run is 126" "$status $err" '^126 .*data: Permission denied'
run ktau run -o none ./orphan
like "a missing interpreter is named" "$status $err" '^127 .*interpreter'
silent "none of them leaves a run" ls none

# refused STATUS MESSAGE ARGUMENT...
refused()
{
	run "${@:3}" touch started
	[ ! -e started ] || status=started
	like "refused: ${*:3}" "$status $err" "^$1 ktau: .*$2"
}

refused 2 "--slower-than: '2' is not a time" ktau run --slower-than 2
refused 2 "--trace: 'all' is not" ktau run --trace=all
refused 2 "Unknown option" ktau run --nonsense
refused 1 "KTAU_BUFFER: '1' is not" env KTAU_BUFFER=1 ktau run
refused 1 "absent.*No such file" ktau run -e @absent
refused 1 "cannot record in data/x: Not a directory" ktau run -o data/x
refused 1 "KTAU_RUN: '../up'" ktau run --name ../up
refused 1 "cannot record in /proc/" ktau run -o /proc --name self
run ktau run
is "a program must be named" "$status" 2

is "--trace does not take the program" "$(ktau run --trace echo a --trace 2>/dev/null)" "a --trace"
is "nor the program's own option" "$(ktau run echo -t b c 2>/dev/null)" "-t b c"
is "options reach the program as variables" \
	"$(ktau run --trace kernel --name n sh -c 'echo $KTAU_TRACE $KTAU_RUN' 2>/dev/null)" "kernel n"
run env KTAU_RECORD=0 ktau run -o off subject calls 1
is "KTAU_RECORD=0 only runs the program" "$out|$err|$(ls -d off 2>/dev/null)" "done||"

# unchanged NAME COMMAND...: its output is the same under ktau run, from an odd starting state.
unchanged()
{
	local odd=(prlimit --nofile=50:500 env "--ignore-signal=CHLD,HUP" "--block-signal=USR1,PIPE")

	is "$1" "$("${odd[@]}" ktau run "${@:2}" 2>&- 7<data)" "$("${odd[@]}" "${@:2}" 2>&- 7<data)"
}

unchanged "descriptors are the same, closed ones too" ls /proc/self/fd
unchanged "blocked and ignored signals are the same" grep -E '^Sig(Blk|Ign)' /proc/self/status
unchanged "limits are the same" cat /proc/self/limits

ktau run -q sh -c 'exec >&-; exec subject await closed' 2>/dev/null | { cat; touch closed; } &
check "a pipe that the program closes is closed" wait_for test -e closed
touch closed
wait
ktau run -q sh -c 'exec 7>&-; exec subject await seventh' 7>&1 &>/dev/null | { cat; touch seventh; } &
check "so is one above the standard three" wait_for test -e seventh
touch seventh
wait

# Perl takes a write lock on the whole file, in Linux's 64-bit struct flock.
lock='use Fcntl; $^F = 9; open F, ">>lock"; fcntl F, F_SETLK, $l = pack("ssx28", F_WRLCK, 0) or exit 3;'
perl -e "$lock"'exec @ARGV' ktau run -q subject sleep 200 touch locked await unlock &>/dev/null &
wait_for test -s locked
run perl -e "$lock"
is "a record lock that came with the exec stays" "$status" 3
touch unlock
wait

# received NAME COUNT 'COMMAND': COMMAND, with $group set, makes COUNT signals reach the program.
received()
{
	rm -f ready
	setsid env --block-signal=RTMIN,RTMAX ktau run -q subject sleep 200 touch ready signals 0 \
		>received 2>/dev/null &
	group=$!
	wait_for test -s ready
	eval "$3"
	kill -RTMAX $group
	wait
	is "$1" "$(<received)" "$2 done"
}

received "a signal to the whole group comes once" 3 'kill -RTMIN -- -$group -$group -$group'
received "and hides none to ktau run alone" 4 'kill -RTMIN -- $group -$group $group -$group'
received "nor does one that seeks ktau by name get lost" 2 \
	'pkill -RTMIN -s $group -x ktau; pkill -RTMIN -s $group -f "ktau run"'
received "one to each process of the job comes once" 1 'kill -RTMIN $(pgrep -s $group | sort -rn)'

for signal in TERM USR1 RTMIN; do
	rm -f ready
	ktau run -q -o $signal subject calls 3 touch ready await never 2>/dev/null &
	wait_for test -s ready
	kill -$signal $!
	finished $!
	is "SIG$signal is passed on" "$(kill -l $status) $(ls "/proc/$(<ready)" 2>/dev/null)" "$signal "
done
read_recording TERM
recorded "and the recording is kept" '(.complete | not) and calls("work") == 3'

perl -e 'pipe R, W; close R; open STDERR, ">&W"; exec @ARGV' ktau run subject _exit 3
is "a broken standard error changes nothing" $? 3

record threads subject calls 100 threads 20 churn 30 fork 1 exec subject calls 5
recorded "threads, a child and an exec are all there" '
	.complete and .lost == {} and calls("inner") == 605 and ([.threads[] | region("work")] | length) == 52'
record static subject-static calls 7
recorded "a static program hands over its regions" '.complete and calls("work") == 7'
is "to the one writer" "$(find static -name '*.ktau' | wc -l)" 1
record plain sleep 0.1
recorded "a plain program has its wall time" '
	.complete and (.threads | length) == 1 and (.threads[0] | region("sleep").incl_ns >= 1e8)'
if [ ! -e /dev/ktau ]; then
	recorded "and kernel time is absent" '.threads[0].regions[0].events == null'
	is "as one line says" "$(grep -c 'kernel time is missing' <<<"$err")" 1
fi

for limit in 8 16; do
	run prlimit --nofile=$limit ktau run -q -o low$limit subject-static threads 40 fork 1
	read_recording low$limit
	recorded "$limit descriptors are enough" '.complete and calls("work") == 400'
done

record names subject names 400
check "400 kB of names are not written again at each new one" \
	test "$(cat names/*/*.ktau | wc -c)" -lt 8000000

run env KTAU_RECORD=1 KTAU_DIR=own_names subject names 400
check "nor by a program that writes for itself" test "$(cat own_names/*/*.ktau | wc -c)" -lt 8000000
run env KTAU_RECORD=1 KTAU_DIR=cut_names subject names 100 raise 9 2>/dev/null
read_recording cut_names
recorded "whose ended threads can be read after a crash" 'calls("work") == 1000'

record nested ktau run -q subject calls 2
is "a ktau run within another makes a run of its own" "$(find nested -mindepth 1 -type d | wc -l)" 2
record twice --name a subject calls 1
record twice --name a subject calls 2
like "a name that is taken is pointed out" "$err" 'twice/a exists'
recorded "and the earlier recording stays" 'calls("work") == 3'

run ktau attach x
like "attach wants a number" "$status $err" "^2 .*'x' is not a process id"
run ktau attach -d soon 1
like "and a time" "$status $err" "^2 .*'soon' is not a time"

finish
