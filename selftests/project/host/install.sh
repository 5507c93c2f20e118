#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What "make install" leaves works without the checkout, and "make uninstall" takes it away.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

prefix="$scratch/a prefix & more"

ktau_make()
{
	flock "$KTAU_BUILD/.lock" env -u MAKEFLAGS make -s -C "$KTAU_SOURCE" \
		O="$(realpath --relative-base="$KTAU_SOURCE" "$KTAU_BUILD")" "$@"
}

# records NAME PROGRAM: it runs, and the installed tool finds its region.
records()
{
	rm -rf ktau.out
	KTAU_RECORD=1 "$2" 2>/dev/null
	ktau report --json >report.json 2>/dev/null
	json "$1" report.json '[.threads[].regions[] | select(.name == "work") | .calls] == [3]'
}

# builds NAME 'PKG-CONFIG-OPTION' COMPILER ARG...
builds()
{
	local flags

	eval "flags=($(pkg-config --cflags --libs ${2:+"$2"} ktau))"
	rm -f app
	check "$1 builds" "${@:3}" -Wall -Wextra -Werror -o app "${flags[@]}"
	records "$1 records" ./app
}

# completions WORD...: what bash offers for the last word.
completions()
{
	bash -c '. /usr/share/bash-completion/bash_completion; . "$0"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$* COMP_POINT=${#COMP_LINE}
		_ktau "$1" 2>/dev/null; echo "${COMPREPLY[*]}"' "$prefix/share/bash-completion/completions/$1" "$@"
}

cat >app.c <<'END'
#include <ktau.h>
#include <linux/ktau.h>

int main(void)
{
	for (int i = 0; i < 3; i++) {
		KTAU_SCOPE("work");
	}
	return KTAU_ABI_VERSION != 1;
}
END
cp app.c app.cc

check "make install stages under DESTDIR" ktau_make install PREFIX="$prefix" DESTDIR="$scratch/stage"
check "and leaves PREFIX alone" test ! -e "$prefix"
mv "stage$prefix" "$prefix"
silent "nothing is staged outside PREFIX" find stage ! -type d
silent "no link dangles" find "$prefix" -xtype l
silent "everyone may read it all" find "$prefix" ! -perm -o=r
silent "no text names the checkout or DESTDIR" matches -rlIF -e "$KTAU_SOURCE/" -e "$scratch/stage" "$prefix"

export PATH=$prefix/bin:/usr/bin:/bin PKG_CONFIG_PATH=$prefix/lib/pkgconfig
is "pkg-config knows the release" "ktau $(pkg-config --modversion ktau)" "$(ktau --version)"
builds "C, static" --static cc -static app.c
builds "C++, static" --static c++ -static app.cc
builds "C++, shared" "" c++ app.cc
builds "C, shared" "" cc app.c

strace -f -qq -e trace=%file -o files ktau run -- ./app 2>/dev/null
like "ktau run's program uses the installed library" "$(<files)" "prefix & more/lib/libktau.so.1"
silent "and nothing in the checkout" matches -F -e "$KTAU_SOURCE/" -e "$KTAU_BUILD/" files
like "ktau-dump is ktau dump" "$(ktau-dump --help)" 'ktau dump'

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.13)
project(app C)
find_package(ktau 0.1 REQUIRED)
add_executable(shared app.c)
target_link_libraries(shared ktau::ktau)
add_executable(static app.c)
target_link_libraries(static ktau::static)
END
check "CMake finds the package" cmake -B cmake -DCMAKE_PREFIX_PATH="$prefix"
check "and builds" cmake --build cmake
records "with ktau::ktau" cmake/shared
records "with ktau::static" cmake/static

undocumented_options()
{
	local commands command

	commands=$(ktau help | awk '/^  [a-z]/ && $1 != "help" { print $1 }' | grep .) || return
	for command in $commands; do
		ktau "$command" --help | grep -oE -- ' --[a-z-]+' | sort -u >options || return
		groff -man -Tascii -P-cbou "$prefix/share/man/man1/ktau-$command.1" | grep -oE -- ' --[a-z-]+' |
			sort -u | comm -23 options - | sed "s/^/$command/" || return
	done
}

# Those of the manual's tables: the built-in events, and the variables for recording and for functions.
undocumented_names()
{
	local names name

	# shellcheck disable=SC2016 # Backquotes are Markdown's.
	names=$(cd "$KTAU_SOURCE/Documentation/reference" &&
		sed -nE '/^## What the numbers/q; s/^\| `([a-z_]+)`.*/\1/p' events.md | grep . &&
		grep -ohE '\| `KTAU_[A-Z_]+` \|' recording.md wrappers.md | tr -d '|` ') || return
	for name in $names; do
		grep -qE "^\.BR? (.* )?$name( |$)" "$prefix/share/man/man7/ktau.7" || echo "$name"
	done
}

uncompleted_options()
{
	local commands command

	commands=$(ktau help | awk '/^  [a-z]/ && $1 != "help" { print $1 }' | grep .) || return
	for command in $commands; do
		ktau "$command" --help | grep -E '^  -' | cut -c -26 | grep -oE -- '--[a-z-]+' | sort -u |
			comm -23 - <(completions ktau "$command" - | tr ' ' '\n' | sort) | sed "s/^/$command /" || return
	done
}

undocumented_functions()
{
	local names name

	names=$(nm -D --defined-only "$prefix/lib/libktau.so" | grep -oE ' T ktau_[a-z_]*' | cut -c 4-) || return
	for name in $names; do
		[ -f "$prefix/share/man/man3/$name.3" ] || ! grep -qw "$name" "$prefix/include/ktau.h" || echo "$name"
	done
}

silent "each command has a man page with all its options" undocumented_options
silent "ktau(7) has the events and the variables" undocumented_names
silent "each function of the header has one" undocumented_functions
# shellcheck disable=SC2016 # The inner shell expands it.
silent "groff has no complaint" env -C "$prefix/share/man" \
	sh -ec 'for page in man[17]/* man3/libktau.3; do groff -man -ww -z "$page"; done'

is "bash completes a command" "$(completions ktau rep)" report
is "an option" "$(completions ktau report --js)" --json
is "an option of ktau-dump" "$(completions ktau-dump --js)" --json
silent "every option of every command" uncompleted_options
is "the formats" "$(completions ktau export -f p)" "perfetto pprof"
is "the kind of a timeline" "$(completions ktau run --trace k)" kernel
is "the actions of ctl and allow" "$(completions ktau ctl f) $(completions ktau allow a)" "flush fetch add apply"
is "a file for --metrics, but none for --keep" \
	"$(completions ktau attach --metrics CMakeL) $(completions ktau attach --keep CMakeL)" "CMakeLists.txt "
is "and an option after one whose value may be left out" "$(completions ktau run --sample --no-s)" --no-stacks

touch "$prefix/bin/other"
check "make uninstall" ktau_make uninstall PREFIX="$prefix"
is "leaves only what is not KTAU's" "$(find "$prefix" -mindepth 1 \( ! -type d -o -name '*ktau*' \) -printf '%P')" bin/other
run ktau_make install PREFIX=relative
like "a relative PREFIX is refused" "$status $err" "^2 .*PREFIX must be an absolute path"
finish
