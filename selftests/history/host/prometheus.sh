#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Debian's promtool, node_exporter and Prometheus read the files of several watchers, and each query of
# the dashboard and of the alert rules finds data in them.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"

programs=$("$KTAU_SOURCE/tools/vm/fetch" prometheus) || exit
PATH=$programs/usr/bin:$KTAU_BUILD/selftests/history:$PATH
shipped=$KTAU_SOURCE/tools/packaging/metrics

stop()
{
	kill "$1"
	wait "$1"
}

# serve PROGRAM ARGUMENT...: start it on a free port of the loopback device, and set $port.
serve()
{
	"$@" --web.listen-address=127.0.0.1:0 2>"$1.log" &
	defer stop $!
	wait_for grep -qs 'msg="Listening on"' "$1.log" || diag "$(<"$1.log")"
	port=$(sed -n 's/.*msg="Listening on".*address=127.0.0.1:\([0-9]*\).*/\1/p' "$1.log")
}

# get PORT PATH
get()
{
	{ printf 'GET %s HTTP/1.0\r\n\r\n' "$2" >&3 && sed '1,/^\r$/d' <&3; } 3<>"/dev/tcp/127.0.0.1/$1"
}

# finds QUERY [FILTER]: Prometheus has an answer, all of whose values are numbers.
finds()
{
	get "$prometheus" "/api/v1/query?query=$(jq -rn --arg query "$1" '$query | @uri')" >answer.json
	jq -e ".data.result | length > 0 and all(.value[1] | test(\"^[0-9]\")) and (${2:-true})" answer.json &>/dev/null
}

# has_data NAME QUERY [FILTER]
has_data()
{
	if finds "${@:2}"; then pass "$1"; else fail "$1" "$2" "$(<answer.json)"; fi
}

# watch NAME ARGUMENT...: the made-up service, with its metrics in node_exporter's directory.
watch()
{
	generate "runs/$1" --metrics "textfiles/$1.prom" "${@:2}" >/dev/null
}

check "promtool accepts the rules" promtool check rules "$shipped/alerts.yml"
check "and they fire when they should" promtool test rules "$KTAU_SOURCE/selftests/history/alert_cases.yml"

mkdir textfiles
troubles=(neighbour@10+300 quota@310+100 disk@410+200)
odd=$'a"b\\c\nd\xff \xc3\xa9'
watch first --seconds 5 "${troubles[@]}"
watch second --seconds 5 --children 1
watch killed --seconds 5 --killed --cgroup /system.slice/server.service
watch odd --seconds 5 --cgroup "$odd"
watch crowd --seconds 2 --threads 0 --children 100 --programs 200
for rank in 0 1; do
	SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=$rank watch job --seconds 5
done
mkfifo end
ktau run -q --metrics textfiles/real.prom -- cat end 2>/dev/null &
defer stop $!
wait_for test -s textfiles/real.prom
for file in textfiles/*; do
	silent "promtool has no complaint about $file" promtool check metrics <"$file"
done

serve prometheus-node-exporter --collector.disable-defaults --collector.textfile --collector.textfile.directory=textfiles
if [ "$port" = 0 ]; then
	skip "node_exporter and Prometheus" "this node_exporter does not say which port it took"
	finish
fi
get "$port" /metrics >scraped
is "node_exporter passes on every series of every file" "$(grep -c ^ktau_ scraped)" "$(cat textfiles/* | grep -c ^ktau_)"
check "with no error" grep -qx 'node_textfile_scrape_error 0' scraped || finish
silent "not in its log either" matches -i level=error prometheus-node-exporter.log
is "a label tells watchers apart only where it must" \
	"$(grep -Eho '^ktau_thread_seconds_total.program="(server|shell)",state="user".*}' textfiles/{first,second,killed,job*}.prom |
	   cut -d '{' -f 2 | LC_ALL=C sort)" \
	'program="server",state="user",cgroup="/system.slice/server.service"}
program="server",state="user",file="second.prom"}
program="server",state="user",rank="0"}
program="server",state="user",rank="1"}
program="server",state="user"}
program="shell",state="user"}'

cat >prometheus.yml <<END
global: {scrape_interval: 1s}
rule_files: ["$shipped/alerts.yml"]
scrape_configs: [{job_name: node, static_configs: [{targets: ["127.0.0.1:$port"]}]}]
END
serve prometheus --config.file=prometheus.yml --storage.tsdb.path=data
prometheus=$port
check "Prometheus scrapes it" wait_for finds ktau_thread_seconds_total || finish

# Ten minutes pass for the first watcher. The model cannot miss a thread, so that count is edited.
mkdir later
generate runs/later --metrics later/first.prom --seconds 610 "${troubles[@]}" >/dev/null
sed -i '/^ktau_lost_total{cause="threads"/s/ 0$/ 3/' later/first.prom
mv later/first.prom textfiles
check "and sees it change" wait_for finds 'count_over_time(ktau_culprit_seconds_total{culprit="hog"}[5m]) > 1'
has_data "a name with any bytes arrives" 'ktau_running{cgroup="a\"b\\c\nd\\xff é"}'

get "$prometheus" /api/v1/rules >rules.json
is "Prometheus has all the rules" "$(jq '[.data.groups[].rules[]] | length' rules.json)" "$(grep -c -- '- alert:' "$shipped/alerts.yml")"
while IFS=$'\t' read -r name query; do
	# Where the module is loaded, no watcher lacks it.
	[[ $name != KtauNoKernelData || ! -e /dev/ktau ]] || query=${query/== 0/== 1}
	has_data "$name finds its trouble" "$query"
done < <(jq -r '.data.groups[].rules[] | "\(.name)\t\(.query)"' rules.json)

# Grafana's variables get the values that they have when the dashboard is first opened.
# shellcheck disable=SC2016
filled='gsub("\\$__rate_interval"; "10m") | gsub("\\$__range"; "6h") | gsub("\\$(instance|cgroup|program)"; ".*")'
queries=0
while IFS=$'\t' read -r name query; do
	has_data "the panel \"$name\" has data" "$query" 'any(.value[1] | tonumber > 0)'
	queries=$((queries + 1))
done < <(jq -r ".panels[] | .title + \"\t\" + (.targets[].expr | $filled)" "$shipped/dashboard.json")
is "those are all of its queries" $queries "$(grep -c '"expr"' "$shipped/dashboard.json")"
has_data "a culprit counts in full, although it first came within the range" \
	"$(jq -r ".panels[] | select(.title == \"Who took the CPU\").targets[].expr | $filled" "$shipped/dashboard.json")" \
	'.[0] | .metric.culprit == "hog" and .value[1] == "600"'
while IFS=$'\t' read -r query label; do
	has_data "the variable $label has values" "$query" "any(.metric.$label)"
done < <(jq -r ".templating.list[] | select(.type == \"query\").query | $filled |
		capture(\"^label_values.(?<query>.*), (?<name>[a-z]+).$\") | .query + \"\t\" + .name" "$shipped/dashboard.json")
finish
