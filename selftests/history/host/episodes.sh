#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # Those are jq's variables.
#
# Episodes in made-up recordings: what was planted is found, when it was, and nothing else.

. "$(dirname "$0")/../../lib/tap.sh"

export TZ=UTC
programs=$KTAU_BUILD/selftests/history
seeds=(1 2 3 4 5)

# generate OPTION...: see generate.c.
generate()
{
	rm -rf run
	"$programs/generate" run "$@" >/dev/null
}

# scenes SEED SECONDS THREADS SCENE...: see scenes.c.
scenes()
{
	rm -rf run
	"$programs/scenes" run "$@"
}

# Print KIND@START+LENGTH for each episode, in seconds. The model starts at 1000 s.
episodes()
{
	ktau report --json "$@" run >report.json 2>/dev/null &&
		jq -r '[.episodes[] | "\(.finding.kind)@\(.start_ns / 1e9 - 1000 | round)+\(
			(.end_ns - .start_ns) / 1e9 | round)"] | join(" ") | sub("^$"; "none")' report.json
}

# shows NAME EXPECTED SECONDS THREADS SCENE...: with each seed, it has just those episodes.
shows()
{
	local seed

	is "$1" "$(for seed in "${seeds[@]}"; do scenes "$seed" "${@:3}" && episodes; done | uniq -c | xargs)" \
		"${#seeds[@]} $2"
}

plants=(neighbour@10+2 quota@12+2 disk@40+3 lock@60+2 faults@80+1 compute@100+5 hang@130+4 fork@160+3)
found='neighbour@10+2 cpu-quota@12+2 disk@40+3 lock@60+2 faults@80+1 compute@100+5 disk@130+4 syscalls@160+3'
for seed in "${seeds[@]}"; do
	generate --seed "$seed" --seconds 200 --threads $((seed + 1)) --sample "${plants[@]}"
	is "seed $seed: every kind is found" "$(episodes)" "$found"
done
json "each has its object and its place, if that is known" report.json '
	[.episodes[].finding | [.object, .where.function]] == [["hog", null],
	["/system.slice/server.service", null], ["/var/lib/server/log", "sync_log"], ["table_lock", "lookup"],
	[null, null], ["server", null], ["/var/lib/server/log", "sync_log"], ["sys_clone", null]]'
json "and the time that was planted" report.json '[[.episodes[].finding.ns], [6, 6, 9, 6, 3, 15, 4, 0.04]] |
	transpose | all(.[0] / .[1] / 1e9 - 1 | fabs < 0.05)'
json "and its time of day" report.json '.nr_episodes == 8 and
	(.episodes[0] | .time == "2026-01-05T00:00:10+00:00" and .unix_ms == 1767571210000)'
like "a fork tells of the child and of the stall" "$(jq -r '.episodes[-1].finding.text' report.json)" \
	'^server \[500\] forked saver \[100000\], which spent 2.36 s in its code.*event loop for 40.0 ms'
is "a chosen thread has only its own" "$(episodes --thread 501)" "${found% disk@130*}"
is "a chosen stretch has those that reach into it" "$(episodes --since 13s --until 41s)" 'cpu-quota@12+2 disk@40+3'
json "and is still what the rest is about" report.json '.intervals | length == 28'

run ktau report run
like "the overview has the costliest after the findings" "$out" \
	$'\n1\\. .*\n8 episodes stand out; these cost most \\(--episodes\\)\n.*  00:01:40, for 5.00 s: An extra 1[45].* in the code'
check "and fits a page" test "$(wc -l <<<"$out")" -le 60
read -ra hint < <(sed -n 's/.*: ktau report \(--since.*\)/\1/p' <<<"$out")
is "its hint chooses the costliest" "$(episodes "${hint[@]}") $(jq '.intervals | length' report.json)" 'compute@100+5 5'
is "--episodes has all" "$(ktau report --episodes run | grep -c '^  00:.*, for ')" 8

generate --seconds 150 --threads 2 --children 10 --keep 1M fork@20+3 quota@60+2 fork@142+3
is "among short processes, of which the older were summed" "$(episodes)" 'syscalls@20+3 cpu-quota@60+2 syscalls@142+3'
json "the one that worked is named" report.json '[.episodes[0, 2].finding.text] |
	(.[0] | test("forked a process of saver, which")) and (.[1] | test("forked saver \\[[0-9]+\\], which spent 2.3. s in"))'

for options in '--seconds 5' '--noise 0.6' '--threads 40 --duty 10' '--duty 8' '--children 5' '--load 0.001' \
	       '--seconds 20000 --threads 2 --daily 0.9 --keep 256K'; do
	# shellcheck disable=SC2086 # It has several words.
	is "a healthy server has none: $options" "$(for seed in "${seeds[@]}"; do
		generate --seed "$seed" $options && episodes; done | uniq -c | xargs)" "${#seeds[@]} none"
done
like "and --episodes says so" "$(ktau report --episodes run)" 'No stretch stands out'

shows "one that straddles intervals" 'neighbour@20+3' 60 1 neighbour@20.3+2
shows "a short one that does" 'cpu-quota@20+2' 60 1 quota@20.7+0.6
shows "two causes back to back" 'neighbour@20+3 cpu-quota@22+3' 60 2 neighbour@20.5+2 quota@22.5+2
shows "the same cause twice" 'disk@20+2 disk@30+2' 60 2 disk@20+2 disk@30+2
json "its object is the unusual one" report.json '[.episodes[].finding | .object, .where.function] | unique == ["/table", "sync_table"]'
shows "a long one" 'neighbour@21+20' 60 1 neighbour@21+20
shows "a short one within a long one" 'neighbour@101+150 cpu-quota@170+2' 600 2 neighbour@101+69 quota@170+2 neighbour@172+79
shows "a neighbour that comes and goes for a while" 'neighbour@300+37' 900 1 neighbour@3{0,1,2,3}{0,5}+2
shows "at the start and the end" 'neighbour@0+2 disk@58+2' 60 1 neighbour@0+2 disk@58+3
shows "a stop" 'sleep@30+2' 60 1 stop@30+2
shows "one thread among a hundred" 'disk@10+2 compute@20+2' 30 100 one-disk@10+2 one-compute@20+2
json "which is named" report.json 'all(.episodes[].finding.text; startswith("In the thread server[599], "))'

shows "a load that starts and stops is none" none 60 2 idle@0+20 idle@30+31
shows "nor a rush" none 60 2 rush@20+3
shows "but trouble under a short load is" 'neighbour@25+2' 60 2 idle@0+20 idle@32+29 neighbour@25+2
shows "and in an idle time" 'compute@10+1' 60 1 idle@0+30 compute@10+1
for period in 2 3.3 5 10 15; do
	shows "a sync every $period s is none" none 60 1 "disk@1+0.6/$period"
done
shows "but one that takes far longer is" 'disk@31+4' 60 1 disk@1+0.6/5 disk@31+4
shows "the phases of a batch job are none" none 60 2 batch load@0+4 allocate@10+2 load@20+2 write@30+3 load@56+5
shows "but a wait that it always has, and that grows, is one" 'disk@30+2' 60 2 batch load@0+0.1/0.5 disk@30+2
shows "and so is its neighbour" 'neighbour@40+2' 60 2 batch load@0+4 write@30+3 neighbour@40+2

seeds=(1 2)
shows "among merged intervals" 'neighbour@500+2 disk@2000+3 cpu-quota@3990+2' 4000 2 merged \
	neighbour@500+2 disk@2000+3 quota@3990+2
json "which they were" report.json '.intervals | length < 1000'
shows "a routine that was merged is none" none 4000 2 merged disk@1+0.6/5

scenes 1 6000 1 neighbour@20+1/40 quota@3000+9
episodes >/dev/null
json "of many, the costliest are kept and all are counted" report.json '.nr_episodes == 151 and
	(.episodes | length == 100 and . == sort_by(.start_ns) and any(.finding.kind == "cpu-quota"))'

finish
