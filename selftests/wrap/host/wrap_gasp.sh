#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# libktau-gasp, under a C driver that stands in for a UPC runtime.
# shellcheck disable=SC2016 # jq has variables of its own.

. "$(dirname "$0")/../lib.sh"

here='<addrfield=0x10 thread=0 phase=0>'
there='<addrfield=0x20 thread=1 phase=3>'
flags='UPC_IN_MYSYNC|UPC_OUT_NOSYNC'
handle=handle:0x3412000000000000

# pair NAME ARGUMENTS [RESULT]
pair()
{
	echo "[app.c:15:2] $1 START { $2 }"
	echo "[app.c:15:2] $1 END   { $2${3:+${2:+, }$3} }"
}

common_lines()
{
	local size=11 name

	pair C_FUNC main
	pair C_MALLOC 10 0x1000
	pair C_REALLOC '(nil), 20' 0x1000
	pair C_FREE 0x1000
	pair UPC_GLOBAL_ALLOC '2, 16' "$here"
	pair UPC_ALL_ALLOC '3, 16' "$here"
	pair UPC_ALLOC 8589934592 "$here"
	pair UPC_FREE "$here"
	pair UPC_NOTIFY '1, -1'
	pair UPC_WAIT '1, -1'
	pair UPC_GLOBAL_LOCK_ALLOC '' "$there"
	pair UPC_ALL_LOCK_ALLOC '' "$there"
	pair UPC_LOCK_FREE "$there"
	pair UPC_LOCK "$there"
	pair UPC_LOCK_ATTEMPT "$there" 1
	pair UPC_UNLOCK "$there"
	pair UPC_MEMCPY "$here, $there, 1"
	pair UPC_MEMGET "0x1000, $there, 2"
	pair UPC_MEMPUT "$there, 0x1000, 3"
	pair UPC_MEMSET "$there, A, 4"
	pair UPC_GET "1, 0x1000, $there, 5"
	pair UPC_PUT "0, $there, 0x1000, 6"
	pair UPC_NB_GET_INIT "1, 0x1000, $there, 7" "$handle"
	pair UPC_NB_PUT_INIT "0, $there, 0x1000, 8" handle:COMPLETE
	pair UPC_NB_SYNC "$handle"
	for name in BROADCAST SCATTER GATHER GATHER_ALL EXCHANGE; do
		pair UPC_ALL_$name "$here, $there, $((size++)), $flags"
	done
	pair UPC_ALL_PERMUTE "$here, $there, $here, 16, $flags"
	pair UPC_ALL_REDUCE "$here, $there, UPC_ADD, 10, 2, (nil), $flags, D"
	pair UPC_ALL_PREFIX_REDUCE "$here, $there, UPC_FUNC, 10, 2, 0x1000, $flags, US"
}

berkeley_lines()
{
	pair BUPC_NB_TRYSYNC "$handle" 1
	pair BUPC_NB_MEMGET_INIT "0x1000, $there, 21" "$handle"
	pair BUPC_NB_MEMPUT_INIT "$there, 0x1000, 22" "$handle"
	pair BUPC_NB_MEMCPY_INIT "$here, $there, 23" "$handle"
	echo "[app.c:15:2] BUPC_STATIC_SHARED ATOMIC { 2, 40, $here, 0x1000, 4, grid, int }"
}

gnu_lines()
{
	pair UPC_BARRIER '0, 0'
	pair UPC_FENCE ''
	pair UPC_FORALL ''
	pair UPC_NB_GET_DATA "$handle"
	pair UPC_NB_PUT_DATA handle:COMPLETE
	printf '[app.c:15:2] UPC_CACHE_%s ATOMIC { %s }\n' MISS '64, 1' HIT 8 INVALIDATE 2
}

# dump_lines PROGRAM FAMILY FIRST-USER-TAG: thread 1's dump, without the heads of its lines.
dump_lines()
{
	cat <<-END
	[<unknown>:0:0] INIT ATOMIC { MYTHREAD = 1, THREADS = 2, argc = 3, argv = [ '$1', 'all', 'b c' ] }
	[<unknown>:0:0] CREATE_EVENT ATOMIC { "step", "i=%d x=%.1f", $3 }
	[app.c:15:2] step START { i=3 x=2.5 }
	$(common_lines)
	[<unknown>:0:0] step END   { i=4 x=0.5 }
	[<unknown>:0:0] CREATE_EVENT ATOMIC { "(null)", "(null)", $(($3 + 1)) }
	[app.c:15:2] USER_EVENT ATOMIC {  }
	$("$2_lines")
	[<unknown>:0:0] CONTROL ATOMIC { 0 }
	[<unknown>:0:0] CONTROL ATOMIC { 1 }
	[app.c:15:2] UPC_NONCOLLECTIVE_EXIT ATOMIC { 3 }
	$(pair UPC_COLLECTIVE_EXIT 0)
	Execution complete: goodbye!
	END
}

bodies()
{
	sed -E "s,^$1/2 [0-9]+\.[0-9]{6}> ,," "$2"
}

for build in gnu:gnu:1000 berkeley:berkeley:100 native:gnu:6000; do
	IFS=: read -r name family first <<<"$build"
	dump_lines "gasp_$name" "$family" "$first" >expected
	GASP_DUMPFILE=dump.%.% measure -- "gasp_$name" all 'b c'
	is "$name tags: the dump" "$status $(bodies 1 dump.1.1 | diff - expected)" "0 "
	is "$name tags: each pair is a region with its position" \
		"$(query '.threads[] | select(.rank == 1).regions[1:][] | "\(.name) \(.calls) \(.file):\(.line)"')" \
		"$(sed -nE 's/^[^ ]+ (.*) START.*/\1 [app.c:15] 1 app.c:15/p' expected | sed s/^C_FUNC/main/)"
	is "$name tags: each instant is a mark" \
		"$(query '.threads[] | select(.rank == 1).marks[] | select(.file == "app.c" and .line == 15).text' | sort)" \
		"$({ sed -nE 's/^\[app[^ ]+ (.*) ATOMIC \{ (.*) \}/\1: \2/p' expected | sed 's/: $//'
		     echo 'step: i=3 x=2.5'; } | sort)"
done
like "the banner" "$err" 'GASP tracing output enabled - thread 0 output directed to: dump.0.0'
json "sizes are values" "$report" '.threads[] | select(.rank == 0).values | map_values(.sum) |
	[.["UPC_MEMGET Bytes", "UPC_ALL_ALLOC Bytes", "UPC_ALLOC Bytes", "UPC_ALL_REDUCE Bytes",
	   "UPC_CACHE_MISS Bytes"]] == [2, 48, 8589934592, 80, 64]'
like "events nest" "$(paths)" 'step \[app.c:15\]>UPC_GET \[app.c:15\]:1'
json "nothing is lost" "$report" '.complete and .lost == {}'

rm dump.*
measure -- gasp_gnu all
is "no dump unless it is asked for" "$(calls 'UPC_GET [app.c:15]') $(echo ./*dump*)" "2 ./*dump*"

GASP_DUMPFILE=odd.% measure -- gasp_gnu awkward
lines=$(bodies 0 odd.0)
is "threads may end with measurement on and off" "$status $(tail -qn 1 odd.[01] | uniq)" \
	"0 Execution complete: goodbye!"
like "long text is cut" "$(grep -m 1 'text ATOMIC' odd.0 | awk '{ print length($0), $(NF - 1) }')" \
	'^10[12][0-9] x+\.\.\.$'
like "an event is one line" "$lines" 'text ATOMIC \{ two\\x0alines \}'
like "long names are whole" "$(grep 'C_FUNC START' odd.0 | tr -cd x | wc -c)" '^9998$'
like "fill bytes show" "$lines" '\\x00, 1 \}.*\{ <NULL>, \\xff, 1 \}'
like "unknown things are named so" "$lines" \
	'<unknown upc_op_t>.*<unknown reduction type> \}.*<unknown tag> ATOMIC \{  \}.*C_FREE <unknown type> \{'
like "user events have a limit" "$(lost gasp_user_events) $err" '^2 .*no room for more than 996 user events'

GASP_DUMPFILE=stdout run gasp_gnu all
is "a standard stream stays open" "$(grep -c 'goodbye\|is done' <<<"$out")" 4
for name in '' - stderr; do
	GASP_DUMPFILE=$name run gasp_gnu all
	is "'$name' is standard error" "$(grep -c 'goodbye\|directed to: stderr' <<<"$err")" 4
done

GASP_SKIPOUTPUT=Yes run gasp_gnu all
is "GASP_SKIPOUTPUT" "$(bodies 0 gasp_dump.0 | cut -c 1-20 | xargs)" \
	"[<unknown>:0:0] INIT File output disabled Execution complete:"
for setting in 1:3 y:3 0:1 true:1; do
	GASP_FLUSH=${setting%:*} run gasp_gnu dies
	is "GASP_FLUSH=${setting%:*}" "$(wc -l <gasp_dump.0)" "${setting#*:}"
done

GASP_DUMPFILE=missing/% run gasp_gnu all
like "a file that cannot be made" "$status $err" '^0 .*cannot create missing/0: No such file'
GASP_DUMPFILE=/dev/full run gasp_gnu all
like "a full disk" "$status $err" '^0 .*cannot write all of /dev/full'
KTAU_GASP_TAGS=' Berkeley' GASP_FLUSH=1 run gasp_gnu dies
is "KTAU_GASP_TAGS overrides the runtime" "$(grep -c 'unknown tag' gasp_dump.0)" 2
KTAU_GASP_KERNEL=1 run gasp_gnu all
like "kernel times need the module" "$err" 'KTAU_GASP_KERNEL needs kernel data'

finish
