# SPDX-License-Identifier: GPL-2.0
#
# For files of --metrics, read with jq -Rs.

# An object with each series as it is written, and its value.
def series: [split("\n")[] | select(startswith("ktau_")) | (rindex(" ")) as $at |
	{key: .[:$at], value: (.[$at + 1:] | tonumber)}] | from_entries;

def total($start): [to_entries[] | select(.key | startswith($start)) | .value] | add;

# The series that a report's JSON implies, for programs whose threads all have the program's name.
def implied: reduce (.threads[] | "{program=\"\(.comm)\"," as $of | .regions[0] |
	(.events | to_entries[] |
		(.key | if . == "entry" then "user" elif startswith("sys_") then "syscall" else . end) as $state |
		["ktau_thread_seconds_total\($of)state=\"\($state)\"}", .value.excl_ns / 1e9],
		(select($state == "syscall") | "\($of)syscall=\"\(.key)\"}" as $labels | .value |
			["ktau_syscalls_total\($labels)", .calls],
			["ktau_syscall_seconds_total\($labels)", .incl_ns / 1e9],
			["ktau_syscall_cpu_seconds_total\($labels)", .excl_ns / 1e9])),
	(.waits[] | ["ktau_wait_seconds_total\($of)reason=\"\(.reason)\",idle=\"\(.idle)\"}", .excl_ns / 1e9]),
	(.culprits[] | select(.event != "blocked") |
		["ktau_culprit_seconds_total\($of)state=\"\(.event)\",kind=\"\(.kind)\",culprit=\"\(.name)\"}",
		 .excl_ns / 1e9])) as [$key, $value] ({}; .[$key] += $value);

# Each counter of a program in which these series and $report differ by more than $seconds.
def differences($report; $seconds): with_entries(select(.key | contains("_total{program="))) as $got |
	($report | implied) as $wanted | $got + $wanted | keys[] |
	select(($got[.] // 0) - ($wanted[.] // 0) | fabs > $seconds) | "\(.) is \($got[.]), not \($wanted[.])";
