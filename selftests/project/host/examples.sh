#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The programs in the manual's pages build, and the commands that need no module succeed as they
# are written. guest/manual.sh has the others.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/project/manual.sh"

manual=$KTAU_SOURCE/Documentation

build()
{
	cc -Wall -Werror -I"$KTAU_SOURCE/include" -o "$1" "$1.c" -L"$KTAU_BUILD/lib" -Wl,-rpath,"$KTAU_BUILD/lib" -lktau
}

for page in counters library; do
	awk '/^```/ { if (code) exit; code = /^```c$/; next } code' "$manual/reference/$page.md" >$page.c
	check "the program in $page.md builds" build $page
done
run ./counters
like "the first says why it has no counters, or prints them" "$out$err" '/dev/ktau|blocked: [0-9]+ calls'
KTAU_RECORD=1 ./library >/dev/null 2>&1
like "the second records its steps" "$(ktau report 2>&1)" 'step: 100 calls'

# What the pages take for granted.
export KTAU_TRACE=1 PATH=$PATH:$scratch
sed s/step/solve/ library.c >app.c
build app
for name in server any-program; do
	ln app $name
done
for name in first old new; do
	KTAU_RUN=$name ./app &>/dev/null
done
cp -r ktau.out/old before
cp -r ktau.out/new after
echo 'print(sum(range(10)))' >app.py
mkdir tree
printf '#!/bin/sh\ngrep -q .\n' >flamegraph.pl
chmod +x flamegraph.pl

for page in reports exports recording io functions; do
	try_examples "$manual/reference/$page.md" 'run|report|export|diff'
done
try_examples "$KTAU_SOURCE/README.md" 'run|export'
finish
