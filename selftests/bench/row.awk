# SPDX-License-Identifier: GPL-2.0
#
# awk -f row.awk LABEL OURS PEER-NAME PEER GOAL: one line of the benchmark's table; see lib.sh.

function figure(value)
{
	if (value == "")
		return ""
	value = sprintf(value + 0 < 100 ? "%.1f" : "%.0f", value)
	sub(/\.0$/, "", value)
	return value == "-0" ? 0 : value
}

BEGIN {
	ours = ARGV[2]
	peer = ARGV[4]
	goal = ARGV[5]
	if (goal ~ /%$/)
		ratio = sprintf("%+.1f%%", 100 * (ours / peer - 1))
	else if (goal ~ /^\*/)
		ratio = sprintf("*%.1f", ours / peer)
	else if (peer != "" && ours > 0)
		ratio = sprintf("%.2fx", peer / ours)

	if (goal ~ /x$/)
		met = peer + 0 >= ours * goal
	else if (goal ~ /^~/)
		met = (ours / peer - 1) ^ 2 <= (substr(goal, 2) / 100) ^ 2
	else if (goal ~ /%$/)
		met = ours + 0 <= peer * (1 + goal / 100)
	else if (goal ~ /^\*/)
		met = ours + 0 <= peer * substr(goal, 2)
	else if (goal ~ /^>=/)
		met = figure(ours) + 0 >= substr(goal, 3) + 0
	else
		met = figure(ours) + 0 <= substr(goal, 3) + 0

	verdict = goal == "-" ? "" : met ? "met" : "MISSED"
	# A cost is a difference of two runs, which noise can turn upside down.
	if (goal ~ /x$/ && (ours + 0 <= 0 || peer + 0 <= 0))
		verdict = "NOT MEASURED: the machine is too noisy"

	line = sprintf("%-38s %6s  %-14s %6s %7s %6s  %s", ARGV[1], figure(ours), ARGV[3], figure(peer),
		       ratio, goal, verdict)
	sub(/ +$/, "", line)
	print line
}
