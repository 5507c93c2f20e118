# SPDX-License-Identifier: MIT
#
# What the generators of man pages share. They are given name, section and release.

# Text as roff shows it literally.
function plain(text,    parts, n, i)
{
	n = split(text, parts, "\\")
	text = parts[1]
	for (i = 2; i <= n; i++)
		text = text "\\e" parts[i]
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/`/, "\\(ga", text)
	gsub(/~/, "\\(ti", text)
	return text ~ /^\./ ? "\\&" text : text
}

function head(names, summary)
{
	printf ".TH %s %s \"\" \"KTAU %s\"\n.nh\n.ad l\n", toupper(name), section, release
	print ".SH NAME\n" plain(names " - " summary)
}

# see_also("ktau(1) ktau(7)")
function see_also(list,    pages, n, i)
{
	print ".SH SEE ALSO"
	n = split(list, pages, " ")
	for (i = 1; i <= n; i++) {
		sub(/\(/, " (", pages[i])
		print ".BR " plain(pages[i]) (i < n ? "," : "")
	}
}
