# SPDX-License-Identifier: GPL-2.0
#
# protoc --decode_raw <TRACE | awk -v origin=NS -f perfetto.awk
#
# List what a Perfetto trace holds, by field numbers alone, and say what is not well-formed:
#
#   slice TRACK START DURATION DEPTH NAME [ARGUMENT=VALUE...]
#   counter TRACK TIME VALUE
#   flow FROM-TIME TO-TIME

function unquote(text)
{
	sub(/^ *[0-9]+: "?/, "", text)
	sub(/"$/, "", text)
	return text
}

function event(    track, time, top)
{
	track = f["1.11.11"]
	time = f["1.8"] - origin
	if (!(track in names) || !f["1.10"])
		print "error: an event has no track or no sequence"
	if ("1.11.47" in f)
		flow_from[f["1.11.47"]] = time
	if ("1.11.48" in f)
		flow_to[f["1.11.48"]] = time

	if (f["1.11.9"] == 4) {
		printf "counter %s %.0f %s\n", names[track], time, "1.11.30" in f ? f["1.11.30"] : f["1.11.44"]
	} else if (f["1.11.9"] == 3) {
		printf "slice %s %.0f 0 - %s%s\n", names[track], time, f["1.11.23"], arguments
	} else if (time < last[track] + 0) {
		print "error: time falls"
	} else if (f["1.11.9"] == 1) {
		top = track SUBSEP depth[track]++
		last[track] = start[top] = time
		label[top] = f["1.11.23"] arguments
	} else if (depth[track]) {
		top = track SUBSEP (--depth[track])
		last[track] = time
		printf "slice %s %.0f %.0f %d %s%s\n", names[track], start[top], time - start[top],
		       depth[track], label[top], arguments
	} else {
		print "error: an end has no beginning"
	}
}

function packet(    name)
{
	if ("1.60.1" in f) {
		name = "1.60.4.2" in f ? f["1.60.4.2"] : f["1.60.2"]
		gsub(/ /, "_", name)
		names[f["1.60.1"]] = ("1.60.5" in f ? names[f["1.60.5"]] "/" : "") name
	} else {
		event()
	}
	split("", f)
	arguments = ""
}

/^ *[0-9]+ \{$/ {
	path = path $1 "."
	next
}

/^ *\}$/ {
	if (path == "1.11.4.")
		arguments = arguments " " f["1.11.4.10"] "=" value
	if (path == "1.")
		packet()
	sub(/[0-9]+\.$/, "", path)
	next
}

{
	field = path ($1 + 0)
	f[field] = unquote($0)
	if (field == "1.11.4.4" || field == "1.11.4.6")
		value = f[field]
}

END {
	for (track in depth)
		if (depth[track])
			print "error: a slice has no end"
	for (id in flow_to)
		printf "flow %s %.0f\n", id in flow_from ? sprintf("%.0f", flow_from[id]) : "?", flow_to[id]
}
