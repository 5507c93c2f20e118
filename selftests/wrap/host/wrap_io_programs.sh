#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Unmodified programs under "ktau run --io", against strace and against a plain run.
# runs: once

. "$(dirname "$0")/../lib.sh"

PATH=/usr/bin:$PATH

# strace_bytes FILE...: "READ/WRITTEN" for each, by strace's logs.
strace_bytes()
{
	local file

	for file; do
		cat "$scratch"/strace.* | awk -v mark="/$file>" '
			$(NF - 1) != "=" || !(at = index($0, mark)) { next }
			/^(read|pread)/ || (/^copy_file_range/ && at < index($0, ",")) { read += $NF; next }
			{ written += $NF }
			END { print read + 0 "/" written + 0 }'
	done | xargs
}

# compare "FILE..." COMMAND...: each run has a copy of the inputs.
compare()
{
	local files plain

	read -r -a files <<<"$1"
	rm -rf plain measured strace.*
	cp -a inputs plain && cp -a inputs measured && cd plain || exit
	run strace -ff -y -s 0 -o ../strace \
		-e read,readv,pread64,write,writev,pwrite64,copy_file_range "${@:2}"
	plain="$status $out"
	cd ../measured || exit
	measure --io -- "${@:2}"
	cd ..
	is "$2: the same output and status" "$status $out $(diff -r plain measured)" "$plain "
	is "$2: bytes by file" "$(bytes "${files[@]}")" "$(strace_bytes "${files[@]}")"
	like "$2: which are not zero" "$(bytes "${files[@]}")" '[1-9]'
}

mkdir -p inputs/tree/{a,b}
seq 50000 >inputs/in
seq 1000 >inputs/tree/a/f
seq 2000 >inputs/tree/b/f
tar -C inputs -cf inputs/old.tar --transform s/tree/new/ tree

compare "in out" dd if=in of=out bs=1000 status=none
compare "in out" cp --reflink=never in out
compare "in out" sort -r -o out in
compare "tree/a/f tree/b/f out.tar" tar -cvf out.tar --sort=name tree
compare "old.tar new/a/f new/b/f" tar -xf old.tar
compare "t.db t.db-journal" sqlite3 -cmd 'pragma journal_mode = truncate' t.db \
	'create table t(x); insert into t select value from generate_series(1, 20000); select sum(x) from t'
compare "in out child" python3 -c '
import subprocess, sys
open("out", "w").write(open("in").read().upper())
subprocess.run(["head", "-n", "5", "in"], stdout=open("child", "w"))
print("done")
sys.exit(3)'

fallocate -l 4M data
for engine in psync pvsync2 vsync; do
	measure --io -- fio --name=job --filename=data --size=4M --rw=randrw --ioengine=$engine \
		--invalidate=0 --output-format=json
	is "fio with $engine: its own totals" "$status $(bytes data)" \
		"0 $(jq -r '.jobs[0] | "\(.read.io_bytes)/\(.write.io_bytes)"' <<<"$out")"
done
measure --io -- fio --name=job --filename=data --size=4M --rw=read --ioengine=mmap
json "fio with mmap is flagged" "$report" \
	'.lost.unseen_mapped_files > 0 and (.io.files[] | select(.name == "data").mapped_bytes) > 0'

finish
