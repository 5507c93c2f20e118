#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Regions follow fibers and coroutines.
# runs: once
# shellcheck disable=SC2016 # jq has variables of its own.

. "$(dirname "$0")/../lib.sh"

# As paths, but summed over the threads.
all_paths()
{
	paths | tr ' ' '\n' | awk -F : '{ calls[$1] += $2 } END { for (p in calls) print p ":" calls[p] }' |
		sort | xargs
}

# holds REGION MS: whether it has that much time of its own, which is how long it slept.
holds()
{
	query --arg name "$1" "[.threads[].regions[1:][] | select(.name == \$name).excl_ns] | add >= $2 * 1e6"
}

expected="idle:9 resume:9 serve:3 serve>request:6 serve>request>give_way:6 serve>request>parse:6"
for program in fibers fibers_regions; do
	for how in swap set jump linked swap_threads hand hand_threads; do
		measure -- $program $how
		is "$program $how: each call is under its own caller" "$status $(all_paths)" "0 $expected"
		is "and holds its sleep" "$(holds request 30) $(holds idle 9)" "true true"
		if [[ $how = hand* ]]; then
			is "the switches that nothing announced are counted" "$(query -c '.lost | keys')" \
				'["silent_switches"]'
		else
			is "and nothing is lost" "$(query -c .lost)" "{}"
		fi
	done

	measure -- $program crowd
	is "$program: 2,000 fibers in a random order" "$(paths) $(lost forced_closes)" \
		"forever:2000 forever>give_way:$out resume:$out 4000"
	measure -- $program reused
	is "$program: a fiber that gets another's stack does not get its calls" \
		"$(paths) $(lost forced_closes)" "forever:5 forever>give_way:5 resume:5 10"
	measure -- $program none
	is "$program: large frames and signal stacks are not fibers" "$(all_paths) $(query -c .lost)" \
		"outermost:2 outermost>far_down:2 outermost>far_down>idle:2 {}"
done

measure -- fibers forked
is "a forked child does not count its parent's suspended calls" "$(calls forever) $(lost forced_closes)" "5 10"
measure -- fibers hand_reused
is "a stack that is reused after a switch by hand" "$(paths)" "forever:5 forever>give_way:5 resume:5"
measure -- fibers_static swap
is "a static program" "$(all_paths) $(holds request 30)" "$expected true"
measure --exclude 'give_way,resume,idle,parse' -- fibers swap
is "with the switching functions left out" "$(paths) $(holds request 30)" "serve:3 serve>request:6 true"

measure --exclude parse -- fibers swap
json "a call lasts as long as its parts together" "$report" '.threads[0].regions[] | select(.name == "serve") |
	([.slowest[].incl_ns] | add) == .incl_ns'
KTAU_TRACE=1 measure -- fibers swap
is "the timeline has a slice for each part" \
	"$(query .complete) $("$KTAU_BUILD/selftests/tracer/chunks-plain" "$KTAU_DIR"/*/*.ktau |
		jq -s '[.[] | select(.chunk == "trace").records[][0]] | map(select(. == 0)) | length')" "true 66"

# Two coroutines take turns.
cat >coroutines.cc <<'END'
#include <coroutine>
#include <unistd.h>

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend() { return {}; }
		std::suspend_always final_suspend() noexcept { return {}; }
		void return_void() {}
		void unhandled_exception() {}
	};
	std::coroutine_handle<promise_type> handle;
};

void work()
{
	usleep(5000);
}

void idle()
{
	usleep(1000);
}

Task request()
{
	work();
	co_await std::suspend_always{};
	work();
}

int main()
{
	Task tasks[] = { request(), request() };

	while (!tasks[0].handle.done()) {
		for (Task &task : tasks) {
			task.handle.resume();
			idle();
		}
	}
	for (Task &task : tasks)
		task.handle.destroy();
}
END
if is_older g++ 11; then
	skip "coroutines" "this C++ library is older than GCC 11's"
	finish
fi
for compiler in g++ "clang++ -finstrument-functions-after-inlining"; do
	flag=-finstrument-functions
	[ "$compiler" = g++ ] || flag=
	$compiler -std=c++20 $flag -o coroutines coroutines.cc
	measure --include 'request*,work,idle,main' -- ./coroutines
	like "${compiler%% *}: a coroutine's work is its own, and its waits are not" \
		"$(paths) $(query -c .lost)" '^main:1 main>idle\(\):4 .*main>request\([^>]*>work\(\):4 .*\{\}$'
done

# The same, with scopes: one lasts over the co_await, and the others are in ordinary functions.
sed -e '1i #include <ktau.h>' -e 's/^\tusleep(5000);/KTAU_SCOPE("work"); &/' \
	-e 's/^\tusleep(1000);/KTAU_SCOPE("idle"); &/' -e 's/^\tco_await/KTAU_SCOPE("held"); &/' \
	-e 's/^\tTask tasks/KTAU_SCOPE("loop"); &/' coroutines.cc >scopes.cc
for compiler in "g++ -O0" "g++ -O2 -fsanitize=address" "clang++ -O2" "g++ -O2 -finstrument-functions"; do
	$compiler -std=c++20 -I "$KTAU_SOURCE/include" -o scopes scopes.cc -L "$KTAU_BUILD/lib" -lktau \
		-Wl,-rpath,"$KTAU_BUILD/lib"
	measure_alone ASAN_OPTIONS=detect_stack_use_after_return=1 KTAU_INCLUDE='ktau_*' ./scopes
	is "$compiler: a scope over a co_await gets nobody's time, and is counted" \
		"$(paths) $(query -c .lost)" 'loop:1 loop>idle:4 loop>work:4 {"coroutine_scopes":2}'
done

finish
