# SPDX-License-Identifier: MIT
#
# awk -f tools/layers.awk tools/layers FACTS
#
# From the top of the tree, fail if a file uses what the table of layers does not allow its folder.
# Each line of FACTS is one of:
#
#     FILE includes NAME     as it is written, with the opening quote or bracket
#     FILE defines SYMBOL
#     FILE uses SYMBOL

function exists(path,    line, status)
{
	status = getline line <path
	close(path)
	return status >= 0
}

# The file that the compiler takes for NAME, or "" if it is not in this tree.
function resolve(file, name,    i, path)
{
	sub(/[^\/]*$/, "", file)
	search[0] = file
	for (i = name ~ /^"/ ? 0 : 1; i <= searched; i++) {
		path = search[i] substr(name, 2)
		while (sub(/[^\/.]+\/\.\.\//, "", path))
			continue
		if (exists(path))
			return path
	}
	return ""
}

# The longest folder of the table that holds FILE, or "".
function folder_of(file)
{
	while (sub(/[^\/]+\/?$/, "", file) && !(file in allowed))
		continue
	return file
}

function may_use(folder, file,    items, i)
{
	for (i = split(allowed[folder], items); i > 0; i--)
		if (index(file, items[i]) == 1)
			return 1
	return folder_of(file) == folder
}

function is_declared_for(folder, symbol,    items, i, line, found)
{
	for (i = split(allowed[folder], items); i > 0; i--) {
		while (items[i] ~ /\.h$/ && (getline line <items[i]) > 0)
			found = found || line ~ "^[a-zA-Z].*[ *]" symbol "[(;]"
		close(items[i])
	}
	return found
}

function complain(text)
{
	print text
	failed = 1
}

function check_symbol(file, symbol,    definers, count, i)
{
	count = split(defined_in[file ~ /^kmod\//, symbol], definers)
	for (i = 1; i <= count; i++)
		if (may_use(folder_of(file), definers[i]))
			return
	if (count && !is_declared_for(folder_of(file), symbol))
		complain(file ": " folder_of(file) " may not use " symbol " of " definers[1])
}

BEGIN {
	searched = split("include/ include/uapi/ include/classic/ kmod/ libktau/ tools/ktau/", search)
}

NR == FNR {
	if (!NF)
		above = ""
	if (!NF || /^#/)
		next
	allowed[$1] = ""
	for (i = 2; i <= NF; i++)
		allowed[$1] = allowed[$1] " " ($i == "above" ? above : $i)
	above = allowed[$1] " " $1
	next
}

folder_of($1) == "" {
	if (!unlisted[$1]++)
		complain($1 ": its folder is not in tools/layers")
	next
}

$2 == "includes" && (header = resolve($1, $3)) != "" && !may_use(folder_of($1), header) {
	complain($1 ": " folder_of($1) " may not include " header)
}

# The module and user space have names of their own.
$2 == "defines" {
	defined_in[$1 ~ /^kmod\//, $3] = defined_in[$1 ~ /^kmod\//, $3] " " $1
}

$2 == "uses" {
	users[++uses] = $1
	symbols[uses] = $3
}

END {
	for (i = 1; i <= uses; i++)
		check_symbol(users[i], symbols[i])
	exit failed
}
