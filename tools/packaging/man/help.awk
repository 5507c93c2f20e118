# SPDX-License-Identifier: MIT
#
# A page of section 1, from two files: what "ktau help" prints, and the command's --help.

function enter(title)
{
	if (title != current)
		print ".SH " title
	current = title
	fresh = 1
}

function end_example()
{
	if (example)
		print ".EE"
	example = 0
}

NR == FNR {
	if (/^  [a-z]/ && $1 != "help") {
		command = "ktau-" $1
		commands = commands command "(1) "
		sub(/^ +[^ ]+ +/, "")
		summaries[command] = $0
	}
	next
}

FNR == 1 {
	head(name, name in summaries ? summaries[name] : "show what the kernel did to a program")
}

/^$/ {
	end_example()
	fresh = 1
	next
}

/^(Usage|Example)s?:/ {
	enter(/^Usage/ ? "SYNOPSIS" : "EXAMPLES")
	if (!sub(/^[A-Za-z]+: +/, "  "))
		next
}

/^[A-Za-z ]*Options:$/ {
	enter("OPTIONS")
	next
}

/^[^ ]/ {
	end_example()
	if (current == "SYNOPSIS" || current == "OPTIONS")
		enter(current == "OPTIONS" ? "NOTES" : "DESCRIPTION")
	print (fresh ? ".PP\n" : "") plain($0)
	fresh = 0
	next
}

# A row of a table: a term, a wide gap and its meaning.
current != "EXAMPLES" && current != "SYNOPSIS" && /^  [^ ]/ && (name == "ktau" || /[^ ]  +[^ ]/) {
	sub(/^ +/, "")
	match($0, name == "ktau" ? " +" : "  +")
	end_example()
	print ".TP\n\\fB" plain(substr($0, 1, RSTART - 1)) "\\fR\n" plain(substr($0, RSTART + RLENGTH))
	fresh = 1
	next
}

{
	# GLib writes its ellipsis as "?" in the C locale.
	sub(/\[OPTION\?\]/, "[OPTION...]")
	if (!example)
		print ".PP\n.EX"
	example = 1
	print plain(substr($0, 3))
}

END {
	end_example()
	see_also((name == "ktau" ? commands : "ktau(1) ") "libktau(3) ktau(7)")
}
