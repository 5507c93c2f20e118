// SPDX-License-Identifier: GPL-2.0

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/glob.h>
#include <linux/ktau_allow.h>
#include <linux/slab.h>

#include "watch.h"

static char *allow_file = KTAU_ALLOW_FILE;
module_param(allow_file, charp, 0444);
MODULE_PARM_DESC(allow_file, "The allow list to start with (default: " KTAU_ALLOW_FILE ")");

static char allow_refused[192];
module_param_string(allow_refused, allow_refused, sizeof(allow_refused), 0444);
MODULE_PARM_DESC(allow_refused, "Set by the module: why it refused allow_file, until it takes a list");

struct ktau_pattern {
	const char *module;
	const char *name;
};

/* The text as it was given, and a copy that is cut into the patterns. */
static char *ktau_text, *ktau_words;
static struct ktau_pattern *ktau_patterns;
static size_t ktau_nr_patterns;
static u32 ktau_allow_serial;

/* As for modprobe, - and _ are the same in a module's name. In a set, - makes a range. */
static void ktau_allow_fix_dashes(char *module)
{
	for (; *module; module++) {
		if (*module == '[')
			module = strchr(module, ']');
		else if (*module == '-')
			*module = '_';
	}
}

/* @text has passed ktau_allow_check(). */
static size_t ktau_allow_parse(char *text, size_t length, struct ktau_pattern *patterns)
{
	struct ktau_pattern *p = patterns;
	char *word, *module;

	if (!ktau_allow_strip(text, length))
		return 0;
	for (; (word = strsep(&text, "\n")); p++) {
		module = strchr(word, ':') ? strsep(&word, ":") : NULL;
		if (module)
			ktau_allow_fix_dashes(module);
		p->module = module ?: "*";
		p->name = strcmp(word, KTAU_ALLOW_ALL) ? word : "*";
	}
	return p - patterns;
}

void ktau_allow_exit(void)
{
	kvfree(ktau_patterns);
	kfree(ktau_words);
	kfree(ktau_text);
}

/* @text has a NUL after its @length bytes. */
int ktau_allow_set(const char *text, size_t length)
{
	struct ktau_allow_scan scan = ktau_allow_begin(text, length);
	struct ktau_pattern *patterns;
	char *copy, *words;
	const char *why;

	if (length > KTAU_ALLOW_MAX)
		return -E2BIG;
	why = ktau_allow_check(&scan);
	if (why) {
		pr_notice("the allow list stays as it was: line %u of the new one: %s\n", scan.line,
			  why);
		return -EINVAL;
	}
	copy = kmemdup_nul(text, length, GFP_KERNEL);
	words = kmemdup_nul(text, length, GFP_KERNEL);
	patterns = kvcalloc(length / 2 + 1, sizeof(*patterns), GFP_KERNEL);
	if (!copy || !words || !patterns) {
		kvfree(patterns);
		kfree(words);
		kfree(copy);
		return -ENOMEM;
	}

	ktau_allow_exit();
	ktau_text = copy;
	ktau_words = words;
	ktau_patterns = patterns;
	ktau_nr_patterns = ktau_allow_parse(words, length, patterns);
	ktau_allow_serial++;
	allow_refused[0] = '\0';
	return 0;
}

const char *ktau_allow_text(void)
{
	return ktau_text ?: "";
}

static bool ktau_allow_match(const struct ktau_symbol *s)
{
	static char original[KTAU_NAME_MAX];	/* of a clone: the name before its first dot */
	const struct ktau_pattern *p;
	bool clone = strchr(s->name, '.');

	if (clone)
		strscpy(original, s->name, strcspn(s->name, ".") + 1);
	for (p = ktau_patterns; p < ktau_patterns + ktau_nr_patterns; p++)
		if ((glob_match(p->name, s->name) || (clone && glob_match(p->name, original))) &&
		    glob_match(p->module, s->module))
			return true;
	return false;
}

bool ktau_allow_has(struct ktau_symbol *symbol)
{
	if (symbol->allow_serial != ktau_allow_serial) {
		symbol->allowed = ktau_allow_match(symbol);
		symbol->allow_serial = ktau_allow_serial;
		cond_resched();
	}
	return symbol->allowed;
}

/* Anyone may ask for the list, so the file's comments are left out of it. */
static int __init ktau_allow_take(char *text, size_t length)
{
	struct ktau_allow_scan scan = ktau_allow_begin(text, length);
	const char *why;

	if (length > KTAU_ALLOW_MAX)
		return -E2BIG;
	text[length] = '\0';
	why = ktau_allow_check(&scan);
	if (!why)
		return ktau_allow_set(text, ktau_allow_strip(text, length));
	snprintf(allow_refused, sizeof(allow_refused), "line %u: %s", scan.line, why);
	return -EINVAL;
}

/* Not by kernel_read_file(), which is for the kinds of file that security modules know. */
static int __init ktau_allow_read(struct file *file)
{
	char *text = kmalloc(KTAU_ALLOW_MAX + 1, GFP_KERNEL);
	loff_t length = 0;
	ssize_t result;

	if (!text)
		return -ENOMEM;
	do {
		result = kernel_read(file, text + length, KTAU_ALLOW_MAX + 1 - length, &length);
	} while (result > 0);
	result = result ?: ktau_allow_take(text, length);
	kfree(text);
	return result;
}

/* A list that cannot be read, or has a line that does not fit, allows nothing. */
void __init ktau_allow_init(void)
{
	struct file *file = filp_open(allow_file, O_RDONLY | O_NONBLOCK, 0);
	int err = PTR_ERR_OR_ZERO(file);

	allow_refused[0] = '\0';
	if (!err) {
		err = S_ISREG(file_inode(file)->i_mode) ? ktau_allow_read(file) : -EINVAL;
		fput(file);
	}
	if (!err || err == -ENOENT)
		return;
	if (!allow_refused[0])
		snprintf(allow_refused, sizeof(allow_refused),
			 "it is not a readable file of at most %d bytes (error %d)", KTAU_ALLOW_MAX,
			 err);
	pr_warn("no function is allowed: %s: %s\n", allow_file, allow_refused);
}
