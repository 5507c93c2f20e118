# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154 # Those are jq's variables; lib.sh sets the rest.
#
# What must hold for every version of Python, without the kernel module.

. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# flow CASE [OPTION...]
flow()
{
	measure --python "${@:2}" -- "$python" "$programs/flow.py" "$1"
}

# gives NAME FUNCTION PATHS: the last run succeeded, lost nothing, and has those paths.
gives()
{
	is "$version: $1" "$status $(query -c .lost) $(below "$2")" "0 {} $3" || diag "$err"
}

check_flow()
{
	flow calls
	gives "calls, comprehensions and recursion" case_calls \
		"case_calls:1 case_calls>fibonacci:1 case_calls>fibonacci>fibonacci:176 case_calls>leaf:9 case_calls>twice:3 case_calls>twice>leaf:6"
	json "$version: a region has its module, name, line and group" "$report" \
		--arg name "flow.twice:$(line_of flow.py 'def twice')" \
		'[.threads[].regions[] | select(.name == $name).group] == ["python"]'
	flow hot
	gives "hot code" read_table "read_table:5100 read_table>__getitem__:5000 read_table>size:5000"
	[ "$minor" -lt 11 ] || is "$version: a method has its class" "$(counted flow.Table.size)" 5000
	flow generators
	gives "a generator runs only while it is resumed" case_generators \
		"case_generators:1 case_generators>delegate:4 case_generators>delegate>numbers:4 case_generators>delegate>numbers>leaf:3 case_generators>twice:3 case_generators>twice>leaf:6"
	flow throw
	gives "throw() and close() resume it too" stubborn "stubborn:3 stubborn>leaf:1"
	flow exceptions
	gives "an exception ends the calls that it leaves" case_exceptions \
		"case_exceptions:1 case_exceptions>fail:3 case_exceptions>fail>fail:6 case_exceptions>leaf:3"
	flow asyncio
	gives "tasks do not nest in each other" task "task:15 task>leaf:10 task>sleep:20"
	flow threads
	gives "threads" twice "twice:4 twice>leaf:8"
	json "$version: each has its own" "$report" '[.threads[1:][].regions[1].calls] == [1, 1, 1, 1]'
	flow library
	gives "a library has one region, and may call back" case_library \
		"case_library:1 case_library>dumps:3 case_library>dumps>encode:3"
}

check_processes()
{
	local how

	for how in fork spawn forkserver; do
		measure --python -- "$python" "$programs/flow.py" processes $how
		is "$version: children that multiprocessing starts by $how" \
			"$status $(query -c .lost) $(counted flow.twice) $(counted flow.leaf)" "0 {} 2 4"
	done
	flow subprocess
	gives "a Python that a shell starts" twice "twice:3 twice>leaf:6"
}

check_filters()
{
	flow calls --exclude 'flow.twice, fib*'
	gives "--exclude" case_calls "case_calls:1 case_calls>leaf:15"
	flow library --include "*.iterencode,flow.encode:$(line_of flow.py 'def encode')"
	gives "--include, also within a library" iterencode "iterencode:3 iterencode>encode:3"
	flow library --exclude json.dumps
	gives "a library that is excluded shows no more of itself" case_library \
		"case_library:1 case_library>encode:3"
	flow calls --include 'flow.<module>,case_calls,twice,leaf' --depth 3
	gives "--depth" case_calls "case_calls:1 case_calls>leaf:9 case_calls>twice:3"
	flow calls --include nothing
	is "$version: a filter that matches nothing is a loss" "$(query -c .lost)" '{"no_python":1}'
	KTAU_THROTTLE=100,1s flow hot
	like "$version: throttling" "$(ktau report --regions)" 'flow.read_table:[0-9]+ +101 +4999'
}

# as_alone NAME ARGUMENT...: Python prints and exits as it does without KTAU.
as_alone()
{
	local alone

	run "$python" "${@:2}" <input
	alone="$status $out $err"
	measure --python -- "$python" "${@:2}" <input
	err=$(matches -v '^ktau: ' <<<"$err")
	is "$version: $1" "$status $out $err" "$alone"
}

check_behaviour()
{
	: >input
	as_alone "an uncaught exception is printed as ever" "$programs/flow.py" uncaught
	is "$version: and closes no region by force" "$status $(query -c .lost) $(counted flow.fail)" "1 {} 1"
	as_alone "the limit of recursion is the same" "$programs/flow.py" limit
	if [ "$minor" -ge 11 ]; then
		as_alone "a recursion that is deeper than the stack" "$programs/flow.py" deep
		is "$version: is counted whole or as a loss, and later calls are seen" \
			"$(($(counted flow.descend) == 200001 || $(lost python_recursions))) $(counted flow.leaf)" "1 2"
	fi
	as_alone "sys.setprofile(), sys.settrace() and cProfile see the same" "$programs/observer.py"
	is "$version: and so does KTAU meanwhile" "$(query -c .lost) $(counted observer.leaf)" "{} 12"
	printf '%s\n' 'break twice' continue where next step return clear y 'import os; os._exit(0)' >input
	as_alone "pdb stops and steps" -u -m pdb "$programs/flow.py" calls
	like "$version: (it did)" "$out" 'twice\(\).*--Call--.*leaf\(\).*--Return--'
}

check_starts()
{
	local option

	for option in -I -S -E -Xdev -Xtracemalloc; do
		measure --python -- "$python" $option "$programs/flow.py" calls
		is "$version: python $option" "$status $out $(counted flow.leaf)" "0 55 15"
	done
	mkdir -p custom
	echo 'print("customized")' >custom/sitecustomize.py
	PYTHONPATH=custom:$programs measure --python -- "$python" -m flow calls
	is "$version: -m, and the program's own sitecustomize" "${out//$'\n'/ } $(counted flow.leaf)" \
		"customized 55 15"
	measure --python -- "$python" -c $'def f(): pass\nf(); f()'
	is "$version: -c" "$(counted __main__.f)" 2

	rm -rf venv
	"$python" -m venv --without-pip venv
	cp "$programs/flow.py" venv/lib/python3*/site-packages
	printf '%s\n' "#!$PWD/venv/bin/python" 'from flow import case_calls' 'case_calls()' >venv/bin/tool
	chmod +x venv/bin/tool
	measure --python -- venv/bin/tool
	is "$version: the package behind a command of a virtual environment is measured" "$(counted flow.leaf)" 15
	cp venv/bin/tool .
	measure --python -- ./tool
	is "$version: for any other script it is a library" "$(counted flow.case_calls) $(counted flow.leaf)" "1 0"
}

# api CASE [OPTION...]
api()
{
	PYTHONPATH=$site measure "${@:2}" -- "$python" -B "$programs/api.py" "$1"
}

check_module()
{
	PYTHONPATH=$site run "$python" -B "$programs/api.py" regions
	is "$version: regions do nothing unless the program records" "$status $out $err" \
		"0 2 Add two numbers. (a, b=1) 7 "
	api regions
	is "$version: as blocks and decorators" "$out $(query -c .lost) $(paths)" \
		"2 Add two numbers. (a, b=1) 7 {} Model.load:1 adding:1 step:3 step>Model.fit:3 step>Model.fit>inner:3 step>adding:3"
	api regions --python
	gives "and among the functions" step \
		"step:3 step>adding:3 step>adding>add:3 step>outcome:3 step>outcome>fit:3 step>outcome>fit>fit:3 step>outcome>fit>fit>inner:3"
	api resumable
	is "$version: a decorator follows generators and coroutines" "$out $(query -c .lost) $(paths)" \
		"1 2 caught StopIteration ([5, 5], [1, 2]) True {} echo:4 fetch:4 stream:4"
	api tasks
	is "$version: a block in a coroutine is counted as lost" "$(query -c .lost) $(paths)" '{"python_scopes":2} '
	api tasks --python
	gives "but under --python it is suspended with its task" serve \
		"serve:6 serve>a:3 serve>a>sleep:4 serve>a>work:1 serve>b:3 serve>b>sleep:4 serve>b>work:1"
	api wrapped
	gives "a region within another context manager" outer "outer:1 outer>stacked:1"
	api wrapped --python
	is "$version: likewise under --python" "$(query -c .lost) $(below stacked | grep -o '^[^ ]*\|[^ ]*work:.') $(calls outer)" \
		$'{} stacked:1\nstacked>work:1 1'
	api notes
	is "$version: control() and flush()" "$out $(calls adding)" "True False None 0"
	json "$version: values, marks and metadata" "$report" --argjson line "$(line_of api.py 'place: mark')" \
		'.threads[0] | [.values.size | .count, .sum] == [3, 9] and .metadata.input == "größe" and
		 [.marks[] | .text, .line] == ["here", $line]'
	api refusals
	is "$version: bad names are refused" "$out" \
		"ValueError ValueError ValueError TypeError TypeError TypeError TypeError"
	api counters
	[ -e /dev/ktau ] || like "$version: without the kernel module, counters are zero and say why" \
		"$status $out" $'^0 0 .*the module is not loaded.*\nValueError$'
}

check_python()
{
	local include

	minor=$("$python" -c 'import sys; print(sys.version_info.minor)')
	version=3.$minor
	include=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
	check "$version: the hooks' declarations agree with its headers" \
		cc -fsyntax-only -isystem "$include" "$KTAU_SOURCE/selftests/python/layouts.c"
	check_flow
	check_processes
	check_filters
	check_behaviour
	check_starts
	check_module
}
