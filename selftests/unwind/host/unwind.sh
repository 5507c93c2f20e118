#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Stacks of sleeping programs, against the lines of their sources.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/unwind/labels.sh"

PATH=$KTAU_BUILD/selftests/unwind:$PATH
cp "$KTAU_SOURCE"/selftests/unwind/sleeper.* .
unset KTAU_DEBUG_DIRS

# build NAME [OPTION...]: before glibc 2.34, -flto would drop libpthread for libc's empty stand-ins.
build()
{
	${CC:-gcc} -O2 -g -fomit-frame-pointer -Wl,--no-as-needed -pthread -o "$@" sleeper.c
}

# shows NAME REGEX ARGUMENT...: stacks_of prints this.
shows()
{
	run stacks_of "${@:3}"
	like "$1" "$status $out$err" "^0 .*$2"
}

# Any number of frames of libraries, and those with which a program starts.
library='( [^;]*\*( \([^;]*\))?;)+'
lines="\{cache_lock\}$library lock_twice $(at sleeper.c lock) lookup $(at sleeper.c inlined) main $(at sleeper.c main)$library$"
names="\{cache_lock\}$library lookup; main;$library$"

build plain
shows "C without frame pointers has its lines, inlined calls and the mutex's name" "$lines" ./plain
shows "also once the process has gone" "$lines" -e ./plain
shows "a file is named as the compiler knew it" " main \(sleeper.c:" ./plain
shows "a mutex in an array of structures has its member's name" '\{pool.queues\[2\].lock\}' ./plain member
shows "one on the heap has none" '\{\} .* lookup ' ./plain heap
shows "a stack goes on through a signal and the vdso" \
	" on_fault $(at sleeper.c handler) \[signal\]\*;$library read_clock $(at sleeper.c clock) main " ./plain signal
shows "a stack beyond the sample is marked" '( recurse [^;]*;){7,8} \[truncated\]\*;$' ./plain recurse 20 4000
run stacks_of ./plain recurse 700 1
is "and so is one of too many frames" "$(tr -cd ';' <<<"$out" | wc -c) ${out##* }" "512 [truncated]*;"

for options in '-no-pie -gdwarf-4' '-gz -flto' -gsplit-dwarf -fno-asynchronous-unwind-tables -static; do
	# shellcheck disable=SC2086 # They are several words.
	build variant $options
	shows "built with $options" "$lines" ./variant
done
CC=clang build clang
shows "built with Clang" " lock_twice $(at sleeper.c lock) lookup $(at sleeper.c inlined) main" ./clang

strip -g -o symbols plain
shows "without debug data, symbols name the frames" "$names" ./symbols
shows "and a mutex has its offset" '\{pool\+0x[0-9a-f]+\}' ./symbols member
strip -o bare plain
start=$(nm plain | sed -n 's/^0*\([0-9a-f]*\) t lookup.*/\1/p')
shows "without symbols, a frame has the start of its function" "\{\}$library bare\+0x$start; bare\+0x" ./bare

objcopy --only-keep-debug plain plain.debug
objcopy --add-gnu-debuglink=plain.debug bare linked
shows "a debuglink leads to the debug file" "$lines" ./linked

id=$(readelf -n plain | sed -n 's/.*Build ID: //p')
mkdir -p "store/.build-id/${id:0:2}"
mv plain.debug "store/.build-id/${id:0:2}/${id:2}.debug"
KTAU_DEBUG_DIRS=$PWD/store shows "so does a build id" "$lines" ./bare

build other -O0
objcopy --only-keep-debug other plain.debug
shows "the debug file of another build is not used" "\{\}$library linked\+0x" ./linked
rm plain.debug
mkfifo plain.debug
shows "nor is a FIFO opened" "\{\}$library linked\+0x" ./linked

build no-id -Wl,--build-id=none
objcopy --only-keep-debug no-id no-id.debug
objcopy -S --add-gnu-debuglink=no-id.debug no-id
shows "without a build id, the checksum accepts a debug file" "$lines" ./no-id
echo >>no-id.debug
shows "or rejects it" "\{\}$library no-id\+0x" ./no-id

strip -g -o mini plain
xz mini
objcopy --add-section .gnu_debugdata=mini.xz bare packed
shows "compressed symbols within a binary are read" "$names" ./packed

cp plain first
cp plain second
dwz -m "$PWD/shared.dwz" first second
shows "so is what dwz has moved to a shared file" "$lines" ./first
rm shared.dwz
shows "without that file, symbols remain" "$names" ./first

build stuck -gsplit-dwarf
rm ./*.dwo
mkfifo "$(readelf -wi stuck 2>/dev/null | sed -n '/dwo_name/ { s/.* //p; q }')"
shows "a file on which libdw hangs costs the lines, and is counted" "${names%$}"$'\n''banned 1$' -i ./stuck

sed s/lookup/LOOKUP/g plain >successor
cp plain victim
shows "a deleted file is read through its process" "$lines" -c 'rm victim' ./victim
cp plain victim
shows "as is one that was replaced" "$lines" -c 'rm victim && cp successor victim' ./victim
changes=('cat successor >victim' 'cp successor new && mv new victim')
# An overlay's inodes do not tell its files apart.
[ "$(stat -f -c %T .)" = overlayfs ] || changes+=('cp successor new && touch -r victim new && mv new victim')
for change in "${changes[@]}"; do
	cp -p plain victim
	shows "too late, '$change' leaves offsets" "\{\}$library victim\+0x[0-9a-f]+;" -e -c "$change" ./victim
done

# jit NAME REGEX 'COMMAND': COMMAND makes $map, the program's perf map.
jit()
{
	shows "$1" " called_back [^;]*; $2; run_generated [^;]*; main " \
		-c "echo \$PID >pid; map=/tmp/perf-\$PID.map; $3" ./plain jit
	rm -f "/tmp/perf-$(<pid).map"
}

# shellcheck disable=SC2016 # The inner shell expands them.
{
	jit "generated code is passed by its frame pointer" '\[jit\]' true
	jit "a perf map names it, and its last whole line counts" 'JS:new one' \
		'printf "nonsense\n20000000 40 old\n0x20000000 0x40 JS:new one\r\n30000000 9 far\n20000000 40 cut" >$map'
	jit "a map that is older than its process is not used" '\[jit\]' \
		'echo 20000000 40 stale >$map; touch -d yesterday $map'
	jit "nor is a FIFO" '\[jit\]' 'mkfifo $map'
}

g++ -O2 -g -pthread -o cxx sleeper.cc
shows "C++ has its namespaces, classes and lambdas, and its headers count as library" \
	"\{store::cache.guard\}$library store::Cache<int>::insert $(at sleeper.cc lock) main::\{lambda\} $(at sleeper.cc lambda)$library$" ./cxx

gfortran -O1 -fno-inline -g -o fortran sleeper.f90
shows "Fortran has its modules and its program" \
	"\{\}$library solver::relax $(at sleeper.f90 sleep) step $(at sleeper.f90 step) heat $(at sleeper.f90 program)" ./fortran

if ! type -P go >/dev/null; then
	skip "Go" "there is no go"
elif is_older go 1.16; then
	skip "Go" "this Go puts an inlined call outside the ranges of its caller"
else
	export GOCACHE=$PWD/go-cache GOPATH=$PWD/go-path CGO_ENABLED=0
	go build -o go sleeper.go
	shows "Go has its lines" \
		"\{\}$library main.\(\*queue\).take $(at sleeper.go read) main.serve $(at sleeper.go serve) main.main $(at sleeper.go main) runtime.main\* [^;]*; runtime.goexit\* [^;]*;($|"$'\n'")" ./go
	strip go
	if is_older go 1.18; then
		skip "stripped Go" "Go is older than 1.18"
	else
		shows "also when it is stripped" "\{\}$library main.serve; main.main $(at sleeper.go main) runtime.main\*" ./go
	fi
fi

for rate in 0 1001 1.5 fast; do
	run ktau run --sample=$rate true
	like "--sample=$rate is refused" "$status $err" "^2 ktau: --sample: '$rate' .*1 to 1000"
done
for words in --sample '--sample=200Hz' '--sample 200' '--sample 200 --' '--sample -t' '-t --sample --'; do
	# shellcheck disable=SC2086 # They are several words.
	run ktau run -q $words echo --sample 5 -t
	is "ktau run $words leaves the program its arguments" "$status $out" "0 --sample 5 -t"
done
run ktau attach --sample 100 4242
like "a rate that could be a process id is refused" "$status $err" '^2 .*--sample=100'

finish
