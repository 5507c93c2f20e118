# SPDX-License-Identifier: MIT
#
# The page of section 3, from ktau.h: each declaration, and under it the comment that precedes it.

function emphasized(text,    word)
{
	text = plain(text)
	while (match(text, /@[a-z_]+/)) {
		word = substr(text, RSTART + 1, RLENGTH - 1)
		text = substr(text, 1, RSTART - 1) "\\fI" word "\\fR" substr(text, RSTART + RLENGTH)
	}
	return text
}

function add_comment(line)
{
	sub(/^(\/\*\*?| \*\/?)[ \t]*/, "", line)
	sub(/ *\*\/$/, "", line)
	sub(/^(struct )?ktau_[a-z_]+(\(\))? - /, "", line)
	if (line == "")
		gap = ".PP\n"
	else if (line ~ /^@[a-z_]+:/)
		gap = ".br\n"
	if (line != "") {
		comment = comment (comment == "" ? "" : gap) emphasized(line) "\n"
		gap = ""
	}
}

function flush()
{
	if (code != "")
		printf ".PP\n.EX\n.ft B\n%s.ft R\n.EE\n", code
	if (comment != "")
		printf code != "" ? ".RS 4\n%s.RE\n" : ".PP\n%s", comment
	code = comment = ""
}

BEGIN {
	head(name, "kernel time for each thread and region of a program")
	print ".SH SYNOPSIS\n.EX\n#include <ktau.h>\n\ncc app.c $(pkg\\-config \\-\\-cflags \\-\\-libs ktau)\n.EE"
	print ".SH DESCRIPTION"
}

/^\/\* The rest serves/ {
	exit
}

/SPDX|^#(if|endif|include|pragma|define KTAU_H$)|^extern "C"/ {
	next
}

/^$/ {
	flush()
	next
}

/^(\/\*| \*)/ {
	if (code != "")
		flush()
	add_comment($0)
	next
}

{
	gsub(/\t+/, "  ")
	code = code plain($0) "\n"
}

END {
	flush()
	see_also("ktau(1) ktau(7)")
}
