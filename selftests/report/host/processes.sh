#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The tree of processes, their descriptions, and the chain that set the length of a run.

# shellcheck disable=SC2016 # Filters have jq's variables.

. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=../mock.sh
. "$KTAU_SOURCE/selftests/report/mock.sh"

# processes: make a run of standard input, as scene_processes() of mock_waits.h describes it.
processes()
{
	rm -rf run
	mock run processes
	ktau report --json run >run.json
}

# Each link with its microseconds.
chain()
{
	jq -r '.chain[] | "\(.ns / 1000 | round) \(.link) \(.description)"' run.json
}

tree()
{
	jq -r '.processes as $all | $all[] | "\(if .parent then $all[.parent].pid else "-" end) \(.pid) \(.description)"' run.json
}

processes <<'EOF'
10 1 0 1000 poll:90:11,poll:880:15 make -j2
11 10 10 12+ - make -j2
11 10 12 100 child:80:12 gcc -c a.c -o a.o
12 11 15 95 - cc1 -quiet -imultiarch x86_64-linux-gnu a.c -o /tmp/ccAAAAAA.s
13 10 20 300 - gcc -c b.c -o b.o
15 10 105 900 child:700:16,child:50:17 gcc -c src/slow.c -o slow.o
16 15 110 810 - cc1 -quiet -imultiarch x86_64-linux-gnu src/slow.c -o /tmp/ccBBBBBB.s
17 15 840 890 - as --64 -o slow.o /tmp/ccBBBBBB.s
18 10 910 990 - sh -c strip_app
EOF
is "a build's tree, in which an exec makes no new process" "$(tree)" "\
- 10 make -j2
10 11 gcc a.c
11 12 cc1 a.c
10 13 gcc b.c
10 15 gcc slow.c
15 16 cc1 slow.c
15 17 as slow.o
10 18 sh -c strip app"
is "its chain leaves out the job that ran beside it" "$(chain)" "\
35 null make -j2
10 child gcc a.c
80 child cc1 a.c
45 child gcc slow.c
700 child cc1 slow.c
50 child as slow.o
80 child sh -c strip app"
json "and adds up to its length" run.json '[.chain[].ns] | add == 1000000'

# pipeline WAITS WAITS WAITS: of the stages of "first | second | third".
pipeline()
{
	processes <<-EOF
		10 1 0 1000 child:990:13 sh
		11 10 0 998 $1 first
		12 10 0 999 $2 second
		13 10 0 1000 $3 third
	EOF
	chain | sort -n | tail -n 1 | cut -d ' ' -f 1,3
}

is "a pipeline whose first stage is slow" "$(pipeline - pipe:900:11 pipe:950:12)" "900 first"
is "beside stages that work too" "$(pipeline - pipe:600:11 pipe:600:12)" "600 first"
is "whose second is" "$(pipeline pipe:900:12 - pipe:950:12)" "950 second"
is "whose last is" "$(pipeline pipe:900:12 pipe:800:13,pipe:100:11 -)" "1000 third"

processes <<'EOF'
10 1 0 1000 child:990:12 sh
11 10 0 950 child:900:13,child:20:14 sh
12 10 0 1000 pipe:920:14 cat
13 11 0 900 sleep:899:0 sleep 1
14 11 910 930 - echo
EOF
is "a late writer stands for what came before it" "$(chain | sort -n | tail -n 1)" "900 child sleep 1"

processes <<'EOF'
10 1 0 1000 poll:900:500 server
11 10 100 800 - server
EOF
is "a child that nobody waited for is on no chain" "$(jq -c '[(.processes | length), .chain]' run.json)" "[2,[]]"

processes <<'EOF'
10 1 0 1000 child:100:11 app
11 10 100 990 - helper
EOF
is "one that its busy parent did wait for is" "$(chain)" "\
110 null app
890 child helper"

processes <<'EOF'
10 1 0 100 - cc1 -O2 a/util.c
11 1 0 100 - cc1 -O2 b/util.c
12 1 0 100 - cc1 -O2 x.c
13 1 0 100 - cc1 -O2 -fPIC x.c
14 1 0 100 - cc1 -O2 src/y.c
15 1 0 100 - cc1 -O2 src/y.c
EOF
is "descriptions keep what tells processes apart" "$(tree | cut -d ' ' -f 3-)" "\
cc1 a/util.c
cc1 b/util.c
cc1 x.c
cc1 -fPIC x.c
cc1 y.c
cc1 y.c"

processes <<'EOF'
10 1 0 1000 - init
11 10 10 20 - old
11 10 30 90 - new
12 11 40 50 - child
13 13 60 70 - own-parent
EOF
is "a pid that is used again is another process" \
	"$(jq -c '[.processes[] | [.parent, .description]]' run.json)" \
	'[[null,"init"],[0,"old"],[0,"new"],[2,"child"],[null,"own-parent"]]'

seq 3000 | awk '{ print $1 + 10, $1 + 9, $1, 50000 - $1, "child:1:" $1 + 11, "sh" }' | processes
json "a tree of any depth" run.json '(.chain | length) == 3000 and ([.chain[].ns] | add) == 49998000'

finish
