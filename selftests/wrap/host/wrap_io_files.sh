#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A file is known by what it is, and shortened names can be told apart.
# shellcheck disable=SC2016 # jq and child shells have variables of their own.

. "$(dirname "$0")/../lib.sh"

# io SCRIPT: measure it in an empty directory.
io()
{
	rm -rf "$scratch/work" && mkdir -p "$scratch"/work/{a,b} && cd "$scratch/work" || exit
	measure --io -- bash -c "$1; true"
}

# Each file of that directory that has bytes, as NAME=READ/WRITTEN.
files()
{
	query '[.io.files[] | select(.read.bytes + .write.bytes > 0 and (.name | test("^/|^pipe") | not)) |
		"\(.name)=\(.read.bytes)/\(.write.bytes)"] | sort | join(" ")'
}

io 'cd a; printf 1 >out; cd ../b; printf 22 >out; cd ..; printf 4444 >>a/out'
is "one spelling, two files" "$(files)" "a/out=0/5 b/out=0/2"
io 'printf 1 >a/f; ln -s a c; ln -s a/f link; for f in ./a//f b/../a/f c/f link $PWD/a/f; do printf 1 >>$f; done'
is "many spellings, one file" "$(files)" "a/f=0/6"
json "and one value" "$report" '.threads[0].values["Bytes Written <file=a/f>"].sum == 6'
io 'printf 1 >f; ln f g; printf 22 >>g'
is "a hard link" "$(files)" "g=0/3"
io 'printf 123 >f.tmp; mv f.tmp a/f'
is "a file has the name that it was given last" "$(files)" "a/f=0/3"
io 'printf 1 >f; mv f g; printf 1 >>g; mv g f'
is "also if it had that before" "$(files)" "f=0/2"
io 'exec 3>log; printf 1 >&3; mv log log.1; printf 1234 >log; printf 1 >&3'
is "a rotated log" "$(files)" "log.1=0/2 log=0/4"
io 'printf 1 >a/f; mv a d; printf 22 >>d/f'
is "a renamed directory" "$(files)" "d/f=0/3"
io 'printf 1 >old; rm old; printf 22 >new'
is "a reused inode" "$(files)" "new=0/2 old=0/1"
io 'printf 1 >f; sleep 0.02; rm f; printf 22 >f'
is "a reused name" "$(files)" "f (file 1 of 2)=0/1 f=0/2"
io 'for i in {1..70}; do printf 1 >f; mv f $i; rm $i; done'
is "a name that is reused again and again" "$(files)" "f (many files)=0/70"
io 'exec 9>f; rm f; env -u KTAU_IO_NAMES bash -c "printf 22 >&9"; printf 1 >&9'
is "an inherited descriptor of a removed file" "$(files)" "f=0/3"
io 'printf 1 >pipe; printf 22 >stdout'
is "files that are named like streams" "$(files)" "./pipe=0/1 ./stdout=0/2"
deep=$(printf '%0200d/' 1 2 3 4)
io "mkdir -p $deep; cd $deep; printf 1 >f"
is "a long path" "$(files)" "${deep}f=0/1"

rm -rf "$KTAU_DIR"
echo 12345 >in
# shellcheck disable=SC2094 # Both only read it.
ktau run --quiet --io -- bash -c 'read -r line; read -r line <in' <in 2>/dev/null
load_report
is "a standard stream that is also opened by its path" "$(files)" "in=12/0"

# The first column of the table by file.
shown()
{
	ktau report --io --all | awk '$1 == "file" { on = 1; next } !NF { on = 0 } on { print $1 }'
}

long=a_directory_with_a_long_name
io "for a in json email; do for b in one two; do d=$long/\$a/$long/\$b/$long; mkdir -p \$d
	for f in __init__ decoder; do printf 1 >\$d/\$f.cpython-311.pyc; done; done; done"
is "shortened paths differ" "$(shown | sort | uniq -d)" ""
is "by what differs in them" "$(shown | grep -E 'json|email' | grep -E 'one|two' | grep -cE '__in|deco')" 8

io 'x=$(printf %040d 0); for i in {a,b}${x}{a,b}${x}{a,b}${x}{a,b}${x}{a,b}${x}; do printf 1 >$i; done'
is "or else by a number" "$(shown | sort -u | grep -c '~[0-9]*$')" 32
run ktau report --io --all
unlike "in 80 columns" "$(sed -n '/^I.O by file/,$p' <<<"$out")" $'[^\n]{81}'

# The paths of two values differ only in the middle of 200 and of 2,000 columns.
cat >values.c <<'END'
#include <stdio.h>
#include <ktau.h>

int main(void)
{
	char name[4096];

	for (int i = 0; i < 4; i++) {
		sprintf(name, "%0*d_%c_%0*d", i < 2 ? 100 : 1000, 0, 'A' + i, i < 2 ? 100 : 1000, 0);
		ktau_enter(ktau_region(name));
		ktau_sample(ktau_quantity("depth", KTAU_BY_REGION), 1);
		ktau_leave(ktau_region(name));
	}
}
END
${CC:-cc} -I "$KTAU_SOURCE/include" -o values values.c -L "$KTAU_BUILD/lib" -lktau -Wl,-rpath,"$KTAU_BUILD/lib"
measure -- ./values
is "values' names stay different too" \
	"$(ktau report --all 2>/dev/null | grep '^ *depth.*\.\.\.' | sort -u | wc -l)" 4

finish
