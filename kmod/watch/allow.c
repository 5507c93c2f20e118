// SPDX-License-Identifier: GPL-2.0

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/glob.h>
#include <linux/ktau.h>
#include <linux/slab.h>

#include "watch.h"

#define KTAU_BOM	"\xef\xbb\xbf"

static char *allow_file = KTAU_ALLOW_FILE;
module_param(allow_file, charp, 0444);
MODULE_PARM_DESC(allow_file, "The allow list to start with (default: " KTAU_ALLOW_FILE ")");

struct ktau_pattern {
	const char *module;
	const char *name;
};

/* The text as it was given, and a copy that is cut into the patterns. */
static char *ktau_text, *ktau_words;
static struct ktau_pattern *ktau_patterns;
static size_t ktau_nr_patterns;
static u32 ktau_allow_serial;

static size_t ktau_allow_parse(char *text, struct ktau_pattern *patterns)
{
	char *line, *rest, *word;
	size_t count = 0;

	text += str_has_prefix(text, KTAU_BOM);
	while ((rest = strsep(&text, "\r\n"))) {
		line = strsep(&rest, "#");
		while ((word = strsep(&line, ", \t\f\v"))) {
			if (!*word)
				continue;
			patterns[count].module = strchr(word, ':') ? strsep(&word, ":") : "*";
			patterns[count++].name = word;
		}
	}
	return count;
}

void ktau_allow_exit(void)
{
	kvfree(ktau_patterns);
	kfree(ktau_words);
	kfree(ktau_text);
}

int ktau_allow_set(const char *text, size_t length)
{
	struct ktau_pattern *patterns;
	char *copy, *words;

	if (length > KTAU_ALLOW_MAX)
		return -E2BIG;
	if (memchr(text, '\0', length))
		return -EINVAL;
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
	ktau_nr_patterns = ktau_allow_parse(words, patterns);
	ktau_allow_serial++;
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
	result = result ?: ktau_allow_set(text, length);
	kfree(text);
	return result;
}

/* A list that cannot be read allows nothing. */
void __init ktau_allow_init(void)
{
	struct file *file = filp_open(allow_file, O_RDONLY | O_NONBLOCK, 0);
	int err = PTR_ERR_OR_ZERO(file);

	if (!err) {
		err = S_ISREG(file_inode(file)->i_mode) ? ktau_allow_read(file) : -EINVAL;
		fput(file);
	}
	if (err && err != -ENOENT)
		pr_warn("no function is allowed: %s is not a text of at most %d bytes (error %d)\n",
			allow_file, KTAU_ALLOW_MAX, err);
}
