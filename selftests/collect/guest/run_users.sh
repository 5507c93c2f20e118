#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs: once
#
# Recording as an ordinary user, and in pid namespaces.

. "$(dirname "$0")/../../lib/recording.sh"

member=(setpriv --reuid 4001 --regid 4001 --groups 4000)
stranger=(setpriv --reuid 4002 --regid 4002 --clear-groups)
chgrp 4000 /dev/ktau
chmod 777 .

run "${member[@]}" ktau run -q -o member subject calls 10 threads 1
read_recording member
recorded "a member of the group needs no more" '
	.complete and conserved and [.threads[] | count("sys_getppid")] == [10, 10]'
run "${member[@]}" ktau run -e vfs_write subject
like "but for functions, which must be allowed" "$status $out$err" '^1 ktau: .*vfs_write.*allow'

run "${stranger[@]}" ktau run -q -o stranger subject calls 10
like "anyone else is told why kernel time is missing" "$status $out $err" '^0 done .*missing.*group'
read_recording stranger
recorded "and gets regions" 'calls("work") == 10 and .threads[0].regions[0].events == null'

record su "${member[@]}" subject calls 10
recorded "a program that changes its user is still collected" '.complete and calls("work") == 10'

mkdir -m 777 both
for n in 3 4; do
	run unshare -pf --mount-proc "${member[@]}" env KTAU_DIR=both KTAU_RUN=one KTAU_TRACE=1 \
		subject calls $n
done
run unshare -pf --mount-proc "${member[@]}" ktau run -q -o both --name one subject calls 5
read_recording both
recorded "three pid namespaces share a run, each with its own ids and counts" '
	.complete and conserved and
	([.threads[] | [region("work").events.sys_write.calls, .pid]] | sort) == [[3, 1], [4, 1], [5, 2]]'
record inside unshare -pf subject calls 6
recorded "a namespace within a run is collected" '.complete and conserved and
	[.threads[] | region("work").events.sys_write.calls] == [6]'

cp "$(command -v id)" setuid-id
chmod u+s setuid-id
run "${member[@]}" ktau run -o setuid subject writes 3 exec ./setuid-id -u
is "an exec that gains privilege runs as ever" "$status $out" "0 0"
like "the report says that measurement ended there" "$err" privilege
read_recording setuid
recorded "and nothing after it is recorded" '[.threads[] | count("sys_write")] == [3]'

sleep 1000 &
defer kill $!
run "${member[@]}" ktau attach -o refused -d 1ms $!
like "another user's process cannot be attached to" "$status $(ls refused)$err" "^1 ktau: .*$!"

finish
