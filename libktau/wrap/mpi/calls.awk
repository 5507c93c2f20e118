# SPDX-License-Identifier: MIT
#
# usage: awk -v make=wrappers|checks -f calls.awk calls.tbl
#
# "wrappers" defines MPI_X and PMPI_X for each call. "checks" is C that compiles only if an mpi.h
# agrees with the table about the number of arguments.

# "x0, x1, ..." for the format "x%d".
function list(format, count,	text, i)
{
	for (i = 0; i < count; i++)
		text = text (i ? ", " : "") sprintf(format, i)
	return text
}

# An initializer would also clear the unused words, by a slow string instruction.
function entry(prefix, name, count, layer, role,	i)
{
	printf "WRAP_EXPORT int %s%s(%s)\n{\n", prefix, name, count ? list("mpi_word a%d", count) : "void"
	printf "\tstruct mpi_invocation in;\n\n\tin.call = &call_%s;\n", name
	for (i = 0; i < count; i++)
		printf "\tin.args[%d] = a%d;\n", i, i
	printf "\treturn mpi_dispatch(&in, %s, %s, %d);\n}\n\n", layer, role, $4 == "waits"
}

function wrapper(name, large,	role)
{
	role = "ROLE_" ($5 == "-" ? "NONE" : toupper($5))
	printf "static struct mpi_call call_%s = {\n\t.name = \"%s\",\n", name, name
	printf "\t.nr_args = %d,\n\t.large = %d,\n\t.role = %s,\n};\n\n", $2, large, role
	calls = calls "\t&call_" name ",\n"
	entry("", name, $2, "LAYER_MPI", role)
	entry("P", name, $2, "LAYER_PMPI", role)
}

function check(name)
{
	printf "_Static_assert(sizeof(P%s(%s)) == sizeof(int), \"%s\");\n", name, list("0*%d", $2), name
}

BEGIN {
	print "/* Made from calls.tbl. */"
	print make == "checks" ? "#include <mpi.h>\n" : "#include \"wrap/mpi/front/dispatch.h\"\n"
}

/^#/ || !NF {
	next
}

make == "wrappers" {
	wrapper($1, 0)
	if ($3 == "_c")
		wrapper($1 "_c", 1)
}

make == "checks" {
	if ($3 != "4")
		check($1)
	if ($3 != "-") {
		print "#if MPI_VERSION >= 4"
		check($1 ($3 == "_c" ? "_c" : ""))
		print "#endif"
	}
}

END {
	if (make == "wrappers") {
		printf "struct mpi_call *const mpi_calls[] = {\n%s};\n", calls
		print "const size_t mpi_nr_calls = sizeof(mpi_calls) / sizeof(*mpi_calls);"
	}
}
