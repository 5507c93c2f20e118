#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The file of --metrics: that it agrees with the report, and what becomes of bad paths and of failures.

. "$(dirname "$0")/../../lib/tap.sh"

PATH=$KTAU_BUILD/selftests/history:$PATH

# disagreements NAME ARGUMENT...: what the metrics of the made-up service have that its report has not.
disagreements()
{
	mkdir "$1.d"
	generate "$1" --metrics "$1.d/ktau.prom" "${@:2}" >/dev/null && ktau report --json "$1" >"$1.json" &&
		jq -Rsr -L "$KTAU_SOURCE/selftests/history" --slurpfile report "$1.json" \
			'include "metrics"; series | differences($report[0]; 1e-8)' "$1.d/ktau.prom"
}

has()
{
	grep -qs "^$2" "$1"
}

silent "the final figures are the report's" disagreements troubles --seconds 40 --children 2 \
	neighbour@5+2 quota@9+2 disk@12+2 lock@15+2 faults@18+2 hang@22+5 fork@30+3
silent "also through long sleeps and compactions" disagreements long --seconds 200 --threads 12 --duty 3 \
	--keep 128K hang@50+100

mkdir out elsewhere
(umask 077 && ktau run -q --metrics out/a.prom -- true 2>/dev/null)
is "anyone can read the file, whatever the umask" "$(stat -c %a out/a.prom)" 644
is "nothing else is left in its directory" "$(ls -A out)" a.prom
check "it says that the watcher has ended" has out/a.prom 'ktau_running{file="a.prom"} 0$'

ln -s ../elsewhere/real.prom out/link.prom
ktau run -q --metrics out/link.prom -- true 2>/dev/null
check "a link is followed, and stays" test -L out/link.prom -a -s elsewhere/real.prom

mkfifo pipe
echo precious >data
# refused PATH MESSAGE
refused()
{
	run ktau run -o refused --metrics "$1" -- touch ran
	like "'$1' is refused" "$status $err" "^1 ktau: --metrics: $2"
}
refused missing/a.prom "cannot write missing/a.prom: No such file or directory; name a file in"
refused data/a.prom "cannot write data/a.prom: Not a directory"
for path in out new/ pipe /dev/stdout ''; do
	refused "$path" "'$path' is not a regular file"
done
refused data "data holds something else"
check "before anything is run, recorded or overwritten" test ! -e ran -a ! -e refused -a "$(<data)" = precious

# The program says when it runs, and ends when it is told.
# shellcheck disable=SC2016 # Its own shell expands that.
ktau run -q -o kept --metrics out/b.prom -- sh -c 'cd /; echo >"$0"; read -r line <"$0"' "$PWD/pipe" 2>notes &
watcher=$!
read -r <pipe
check "the file is there before the program starts" has out/b.prom 'ktau_running{file="b.prom"} 1$'
refused out/b.prom "another ktau is writing out/b.prom"
mv out gone
check "a failure is a warning" wait_for has notes "ktau: cannot update the metrics in $PWD/out/b.prom: No such file"
mkdir out
check "and the file comes back when it can" wait_for has out/b.prom ktau_running
refused out/b.prom "another ktau is writing out/b.prom"
mv out gone_again
echo >pipe
wait $watcher
is "the exit status stays the program's" $? 0
is "and the recording is whole" "$(ktau report --json kept/* | jq .complete)" true
is "there is one warning, and one more for the final figures" "$(grep -c 'ktau: cannot .* metrics' notes)" 2

# A descendant that uses the library is followed with or without the module.
mkdir out
ktau run -q -o outlived --metrics out/c.prom -- "$KTAU_BUILD/selftests/programs/subject" \
	daemon 0 calls 1 await "$PWD/stop" 2>/dev/null
rm out/c.prom
check "it is kept for descendants that outlive ktau run" wait_for has out/c.prom 'ktau_running{file="c.prom"} 1$'
touch stop
check "until they end" wait_for has out/c.prom 'ktau_running{file="c.prom"} 0$'
finish
