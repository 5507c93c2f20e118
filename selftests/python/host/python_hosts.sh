#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Programs that embed Python, have one that the hooks do not fit, or run it under another tool.
# runs: once

. "$(dirname "$0")/../lib.sh"

# shellcheck disable=SC2046 # These are lists of options.
cc -o embedder "$KTAU_SOURCE/selftests/python/embedder.c" $("$python"-config --cflags --ldflags --embed)
measure --python -- ./embedder $'def f(): pass\nf()' $'def f(): pass\nf(); f()'
is "an embedded Python, also when it is started again" "$status $(query -c .lost) $(counted __main__.f)" "0 {} 3"

measure --python -- "$python" -c $'try: import _interpreters as i\nexcept ImportError: import _xxsubinterpreters as i
i.run_string(i.create(), "print(1)")'
is "a subinterpreter runs, and is a loss" "$status $out $(query -c .lost)" '0 1 {"python_interpreters":1}'

# mock NAME VERSION [SYMBOL]: a program that has no more of Python than its version.
mock()
{
	cc -rdynamic -x c -o "$1" - <<<"const char *Py_GetVersion(void) { return \"$2\"; }
		int ${3:-unused}; int main(void) { return 7; }"
}

# unwrapped NAME REASON WORDS COMMAND...
unwrapped()
{
	measure --python -- "${@:4}"
	is "$1 runs as it is" "$status $(query -c '[.lost, .unwrapped_programs[].reason]')" \
		"7 [{\"unwrapped_programs\":1},\"$2\"]"
	like "and the report says why" "$(ktau report | xargs -0 | tr -s ' \n' ' ')" "${4##*/} ran unwrapped, because [^.]*$3"
}

mock old '3.8.18 (default)'
unwrapped "an old Python" old_python 'older than 3' ./old
mock threaded 3.13.0 _Py_MergeZeroLocalRefcount
unwrapped "a free-threaded one" other_python free-threaded ./threaded
mock bare 3.13.0
unwrapped "one that lacks functions" other_python 'lacks what the hooks need' ./bare

library=$(ldd embedder | awk '/libpython/ { print $3 }')
cc -x c -o late - -ldl <<'END'
#include <dlfcn.h>

int main(int argc, char **argv)
{
	int (*start)(int, char **) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL), "Py_BytesMain");

	return start(argc - 1, argv + 1);
}
END
unwrapped "one that is loaded late" late_python LD_PRELOAD ./late "$library" -c 'raise SystemExit(7)'
LD_PRELOAD=$library measure --python -- ./late "$library" "$programs/flow.py" calls
is "that advice works" "$status $(counted flow.leaf)" "0 15"

measure --python -- true
is "a run without any Python says so" "$(query -c .lost)" '{"no_python":1}'

coverage()
{
	"$@" "$python" -m coverage run --branch "$programs/flow.py" generators &&
		$python -m coverage report --show-missing
}

alone=$(coverage)
like "coverage works by itself" "$alone" 'flow.py +[0-9]+ .*[1-9][0-9]%'
is "and sees the same lines under KTAU" "$(coverage measure --python --)" "$alone"
is "which sees the same calls" "$(counted flow.numbers) $(counted flow.leaf)" "4 9"

if "$python" -c 'import sys; sys.exit(sys.version_info >= (3, 12))'; then
	measure --python -- "$python" -c 'from ctypes import c_void_p, pythonapi as api
api.PyInterpreterState_Get.restype = c_void_p
api._PyInterpreterState_SetEvalFrameFunc(c_void_p(api.PyInterpreterState_Get()), api._PyEval_EvalFrameDefault)'
	is "a tool that takes the hooks' place is a loss" "$status $(query -c .lost)" '0 {"python_displaced":1}'
fi

# The manual's program, and the commands that follow it.
. "$KTAU_SOURCE/selftests/project/manual.sh"
save_sources reference/python.md
export PATH=$KTAU_BUILD/bin:/usr/bin:/bin PYTHONPATH=$site PYTHONDONTWRITEBYTECODE=1
follow reference/python.md
followed_all
measure --python -- python3 app.py
is "the manual's first program has its calls" "$(counted app.log)" 2
measure -- python3 steps.py
is "and so has its second" "$(paths)" "step:3 step>log:3"

finish
