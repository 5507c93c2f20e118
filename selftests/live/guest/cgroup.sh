#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau attach --cgroup and ktau top --cgroup --json.
# runs: once
# shellcheck disable=SC2016 # Single quotes hold jq's variables and inner scripts.

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/live/live.sh"

root=/sys/fs/cgroup
service=$root/system.slice/web.service
mkdir -p $service/part
defer rmdir $root/system.slice
defer rmdir $service
defer rmdir $service/part

# inside CGROUP COMMAND...: for a subshell.
inside()
{
	echo $BASHPID >"$1/cgroup.procs" && exec "${@:2}"
}

# Print the directory that each argument stands for, or its error.
resolve()
{
	local typed

	for typed; do
		ktau list --cgroup "$typed" 2>&1
	done
}
export -f resolve

is "a cgroup is found as people type it" "$(resolve $service /system.slice/web.service \
	system.slice/web.service/ $'1:cpu:/other\n0::/system.slice/web.service\n' ' web.service ' web |
	uniq -c | xargs)" "6 $service"
is "a typo gets the likely name" "$(resolve /system.slice/wbe.service)" \
	"ktau: --cgroup: there is no cgroup or unit '/system.slice/wbe.service'; did you mean $service?"
like "the current directory counts only if it is a cgroup" "$(resolve .; cd $service && resolve .)" \
	"is no cgroup.*"$'\n'"$service$"
mkdir $root/system.slice/part
like "a name that two cgroups have is not guessed" "$(resolve part)" "'part' could be .* or .*; give the whole path"
rmdir $root/system.slice/part
run ktau attach --cgroup web 1
like "a cgroup and a pid is a wrong call" "$status $err" '^2 .*either --cgroup or process ids'

run ktau attach -d 1ms --cgroup /system.slice/later.service --wait
like "a path that is yet to come can be waited for" "$status $err" '^0 .*/later.service has no thread now'

# The namespace begins at system.slice. The first mount is from outside it, and the second its own.
mkdir $root/system.slice/shell
(inside $root/system.slice unshare -Cm bash -c 'echo $$ >'$root'/system.slice/shell/cgroup.procs
	resolve 0::/web.service
	umount '$root' && mount -t cgroup2 none '$root' && resolve /web.service 0::/../other') >found
rmdir $root/system.slice/shell
like "in a namespace, paths start at its root" "$(<found)" \
	"^$service"$'\n'"$root/web.service"$'\n'".*lies outside the cgroups that are mounted here"

unshare -m bash -c 'umount '$root' && mount -t tmpfs none '$root' && cd '$root' && mkdir unified systemd &&
	mount -t cgroup -o none,name=test none systemd && mkdir -p systemd/system.slice/web.service && cd / &&
	resolve /system.slice/web.service; mount -t cgroup2 none '$root'/unified &&
	resolve '$service' '$root'/systemd/system.slice/web.service
	ktau top -n 1 -i 1ms --cgroup web 2>&1' >found
mapfile -t found <found
like "with only cgroup v1, that is named as the cause" "${found[0]}" 'is in cgroup v1.*unified_cgroup_hierarchy=1'
is "a hybrid hierarchy has the path elsewhere" "${found[1]}" $root/unified/system.slice/web.service
like "and a path in its v1 part points there" "${found[2]}" "is in cgroup v1.*try $root/unified/system.slice/web.service$"
like "the module takes that mount too" "${found[3]}" "unified/system.slice/web.service has no thread now"

# One of its processes is there before the watcher, one is moved in, and one comes after a restart.
start_counted inside $service "$counted" user vfs_read
first=$pid
ktau attach -q --cgroup web.service --name restart 2>attach.err 8>&- 9<&- &
watcher=$!
wait_for grep -q attached attach.err
poke
stop_counted
start_counted "$counted" user vfs_read
second=$pid
poke
echo $pid >$service/part/cgroup.procs
poke
poke
echo $pid >$root/cgroup.procs
poke
stop_counted
rmdir $service/part $service
sleep 1.2
mkdir -p $service/part
start_counted inside $service "$counted" user vfs_read
poke
kill -TERM $watcher
check "the watcher outlasts an empty and a removed cgroup" wait $watcher
ktau report --json ktau.out/restart >restart.json
json "each process counts while it is in the cgroup" restart.json --argjson pids "[$first,$second,$pid]" '
	[$pids[] as $pid | [.threads[] | select(.pid == $pid) | .regions[0].events.sys_getppid.calls // 0] | add] ==
	[100, 200, 100] and ([.threads[].pid] | unique) == ($pids | sort) and .lost == {} and .complete'

chmod 777 . ktau.out
run "${as_member[@]}" ktau attach -d 0.1 --cgroup web
like "a member is told of the threads that are refused" "$status $err" '^0 .*1 thread of the cgroup cannot be measured.*try sudo'
like "and so is the report's reader" "$out" '1 +threads? that could not be measured'

(inside $service ktau attach -q -d 1.5 --cgroup web --name self 2>/dev/null 8>&- 9<&-)
ktau report --json ktau.out/self >self.json
json "a watcher in the cgroup measures neither itself nor its helper" self.json --argjson pid $pid '[.threads[].pid] == [$pid]'

mkfifo lines
ktau top --cgroup web --json -i 0.2 >lines 8>&- 9<&- &
exec 7<lines
read -r line <&7
poke
stop_counted
while echo "$line" && [[ $line != *'"threads":[]'* ]] && read -r line <&7; do :; done >top.json
exec 7<&-
wait $!
is "ktau top ends with its pipe" $? 141
json "its lines add up, and go on while the cgroup is empty" top.json -s --argjson pid $pid '
	([.[].events.sys_getppid.calls // 0] | add) == 100 and .[-1].threads == [] and
	all(.version == 1 and .lost == {} and .measured_ns == ([.events[].excl_ns] | add // 0) and
		(.time | test("^....-..-..T..:..:..[.][0-9]{6}Z$"))) and
	([.[].threads[]] | all(.pid == $pid and .program == "counted" and
		.measured_ns == .user_ns + .kernel_ns + .irq_ns + .wait_ns + .sleep_ns) and
		.[0].state == "live" and .[0].now[-1].event == "blocked" and .[-1].state == "ended")'

finish
