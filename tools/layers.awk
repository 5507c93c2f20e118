# SPDX-License-Identifier: MIT
#
# awk -f tools/flow.awk FILE...: from the top of the tree, fail if a file includes, directly or
# through other headers, one that lies against the flow of data:
#
#     kernel -> container -> library -> recording -> tools

# rule(FILES, BUT, HEADERS, EXCEPT, WHY): FILES other than BUT reach no HEADERS other than EXCEPT.
function rule(files, but, headers, except, why)
{
	rules++
	rule_files[rules] = "^(" files ")"
	rule_but[rules] = but == "" ? "^$" : "^(" but ")"
	rule_headers[rules] = "^(" headers ")"
	rule_except[rules] = except == "" ? "^$" : "^(" except ")"
	rule_why[rules] = why
}

function set_rules(    readers, live)
{
	readers = "libktau/recording/read/|tools/ktau/(report/|export/|html/|job/|cmd_(report|export|diff))"
	live = "libktau/(arena|channel|counters|device|eventlist|resolve|tracer/|recording/(watch|writer))"

	rule("kmod/", "", ".", "kmod/|include/uapi/", "the module shares only the uapi header")
	rule(".", "kmod/", "kmod/", "", "the module shares only the uapi header")
	rule("include/", "", ".", "include/", "public headers stand alone")
	rule("libktau/", "", "tools/", "", "the library knows no tool")
	rule(".", "", "selftests/", "", "the product knows no test")
	rule("libktau/(clock|counters|device|error|eventlist|resolve)", "",
	     "libktau/(arena|tracer/|recording/)", "libktau/recording/format", "counters come before regions")
	rule("libktau/(arena|recording/)|tools/", "", "libktau/tracer/", "",
	     "the tracer is reached only through its arenas")
	rule("libktau/", "libktau/recording/read/", "libktau/recording/read/", "", "only tools read recordings")
	rule("libktau/", "libktau/wrap/", "libktau/wrap/", "", "the library knows no wrapper")
	rule("libktau/wrap/", "", ".", "libktau/(wrap|libc)/|include/|libktau/recording/format_job",
	     "wrappers use only the public API")
	rule(readers, "", live "|tools/ktau/collector/", "", "reports and exports read only recordings")
}

function exists(path,    line, status)
{
	if (!(path in known)) {
		status = getline line <path
		close(path)
		known[path] = status >= 0
	}
	return known[path]
}

# The file that the compiler takes for NAME, or "" if it is not in this tree.
function resolve(file, name, quoted,    i, path)
{
	sub(/[^\/]*$/, "", file)
	search[0] = file
	for (i = quoted ? 0 : 1; i <= searched; i++) {
		path = search[i] name
		while (sub(/[^\/.]+\/\.\.\//, "", path))
			continue
		if (exists(path))
			return path
	}
	return ""
}

function scan(file,    line, words, names, count, i, path)
{
	known[file] = 1
	includes[file] = ""
	while ((getline line <file) > 0)
		if (match(line, /^#[ \t]*include[ \t]*["<][^">]+/))
			words = words " " substr(line, match(line, /["<][^">]+/), RLENGTH)
	close(file)
	count = split(words, names)
	for (i = 1; i <= count; i++)
		if ((path = resolve(file, substr(names[i], 2), names[i] ~ /^"/)) != "")
			includes[file] = includes[file] " " path
}

function is_allowed(source, header, chain,    i)
{
	for (i = 1; i <= rules; i++) {
		if (source ~ rule_files[i] && source !~ rule_but[i] &&
		    header ~ rule_headers[i] && header !~ rule_except[i]) {
			print chain ": " rule_why[i]
			failed = 1
			return 0
		}
	}
	return 1
}

function follow(source, file, chain,    headers, count, i)
{
	if (!(file in includes))
		scan(file)
	count = split(includes[file], headers)
	for (i = 1; i <= count; i++)
		if (!seen[source, headers[i]]++ && is_allowed(source, headers[i], chain " -> " headers[i]))
			follow(source, headers[i], chain " -> " headers[i])
}

BEGIN {
	searched = split("include/ include/uapi/ include/classic/ libktau/ tools/ktau/", search)
	set_rules()
	for (n = 1; n < ARGC; n++)
		if (ARGV[n] !~ /^selftests\//)
			follow(ARGV[n], ARGV[n], ARGV[n])
	exit failed
}
