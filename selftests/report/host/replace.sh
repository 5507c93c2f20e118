#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What becomes of a file that an export replaces, and errors that only close() or fsync() give.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/report/mock.sh"

mock small small
mock tracer tracer
ktau export -f csv small >expected
umask 022

# acl FILE: print its ACLs.
acl()
{
	python3 -c 'import os, sys
print([os.getxattr(sys.argv[1], name).hex() for name in os.listxattr(sys.argv[1]) if "acl" in name])' "$1"
}

# set_acl FILE access|default: user 4001 may read, and the group may not.
set_acl()
{
	python3 -c 'import os, struct, sys
rows = [(1, 6, -1), (2, 4, 4001), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
os.setxattr(sys.argv[1], "system.posix_acl_" + sys.argv[2],
	    struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *row) for row in rows))' "$@" 2>/dev/null
}

for format in csv folded perfetto; do
	for mode in 600 664; do
		install -m $mode /dev/null file
		run ktau export -f $format -o file small
		is "$format keeps mode $mode" "$status $(find file -size +0 -printf %m)" "0 $mode"
	done
done
ktau export -o new.csv small
is "a new file follows the umask" "$(stat -c %a new.csv)" 644

mkdir shared
touch listed.csv shared/plain.csv
if set_acl listed.csv access && set_acl shared default; then
	before=$(acl listed.csv)
	ktau export -o listed.csv small
	is "an ACL is kept" "$(acl listed.csv)" "$before"
	ktau export -o shared/plain.csv small
	is "and the directory's is not added" "$(acl shared/plain.csv)" "[]"
else
	skip "an ACL is kept" "this file system has none"
fi

echo old >owned.csv
if [ "$EUID" = 0 ]; then
	chown 4001:4002 owned.csv
	ktau export -o owned.csv small
	is "the owner and the group are kept" "$(stat -c %u:%g owned.csv)" 4001:4002
else
	chmod 444 owned.csv
	run ktau export -o owned.csv small
	like "a write-protected file is refused" "$status $(<owned.csv) $err" '^1 old .*Permission denied'
	chmod 555 shared
	check "a file in a write-protected directory is written" ktau export -o shared/plain.csv small
	chmod 755 shared
fi

mkdir far
ln -s ../target far/link.csv
ktau export -o far/link.csv small
check "a dangling link gets its file" cmp expected target
run bash -c "trap '' XFSZ; ulimit -f 1; ktau export -o far/link.csv tracer"
check "which an export that fails leaves whole" cmp expected target
seq 10000 >target
ln target second
ktau export -o far/link.csv small
is "links of both kinds stay" "$(readlink far/link.csv; cmp expected second)" ../target
touch held
exec 3<held
ktau export -f csv -o /dev/stdout small >held
cat <&3 >seen
check "/dev/stdout is written through its descriptor" cmp expected seen
mkfifo pipe
ktau export -f csv -o pipe small &
check "a pipe is written to" cmp expected pipe

ktau export -f tau-profile -o p tracer
chmod 700 p/MULTI__TIME
chmod 600 p/MULTI__TIME/profile.0.0.0
mv p/MULTI__TIME/profile.1.0.0 elsewhere
ln -s ../../elsewhere p/MULTI__TIME/profile.1.0.0
cp elsewhere first
mkdir p/MULTI__PAPI_FP_OPS
touch p/MULTI__PAPI_FP_OPS/profile.0.0.0 p/profile.3.0.0
run ktau export -f tau-profile --callpath 2 -o p tracer
is "TAU's files keep their modes, new and earlier" \
	"$(stat -c %a p/{,earlier-profiles.1/}MULTI__TIME{,/profile.0.0.0} | xargs)" "700 600 700 600"
check "a link among them is written through" grep -q ' => ' elsewhere
check "once its contents are safe" cmp first p/earlier-profiles.1/MULTI__TIME/profile.1.0.0
is "metrics that the new export lacks move aside" "$(find p -path '*PAPI*' -o -name '*.3.0.0' | sort | xargs)" \
	"$(printf 'p/earlier-profiles.1/%s\n' MULTI__PAPI_FP_OPS{,/profile.0.0.0} profile.3.0.0 | sort | xargs)"

# late CALL COMMAND...: that call fails for each file that is open for writing, as on NFS.
late()
{
	run env FAILING_CALL="$1" LD_PRELOAD="$KTAU_BUILD/selftests/report/late_error.so" \
		ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" "${@:2}"
}

for call in close fsync; do
	echo old >kept.csv
	late $call ktau export -o kept.csv small
	like "an error at $call() is one, and the earlier file stays" "$status $(<kept.csv) $err" \
		'^1 old .*cannot write kept.csv: Disk quota'
done
late close ktau report --html small
like "also on standard output" "$status $err" '^1 .*standard output: Disk quota'
find p | sort >listing
for format in tau-profile tau-trace otf2; do
	[ $format != otf2 ] || has_otf2 "and for $format" || continue
	# libotf2 leaks a writer whose file it cannot close.
	[ $format != otf2 ] || export LSAN_OPTIONS=detect_leaks=0
	late close ktau export -f $format -o p tracer
	unset LSAN_OPTIONS
	like "and for $format, which changes nothing" "$status $(find p | sort | cmp - listing)$err" \
		'^1 ktau: cannot write'
done
silent "no temporary file is left" find . -name '.ktau-new*'

finish
