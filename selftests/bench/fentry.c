// SPDX-License-Identifier: GPL-2.0
/* fentry OBJECT FUNCTION 'COMMAND': run COMMAND with fentry.bpf.c on FUNCTION; print its calls. */
#include <bpf/libbpf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "fentry.h"

int main(int argc, char **argv)
{
	const struct fentry_counter *counter;
	struct bpf_program *program;
	struct bpf_object *object;

	if (argc != 4)
		errx(2, "usage: fentry OBJECT FUNCTION 'COMMAND'");
	object = bpf_object__open_file(argv[1], NULL);
	if (!object)
		err(1, "%s", argv[1]);
	bpf_object__for_each_program(program, object)
		if (bpf_program__set_attach_target(program, 0, argv[2]))
			err(1, "%s", argv[2]);
	if (bpf_object__load(object))
		err(1, "cannot load %s", argv[1]);
	bpf_object__for_each_program(program, object)
		if (!bpf_program__attach(program))
			err(1, "cannot attach to %s", argv[2]);

	counter = mmap(NULL, sizeof(*counter), PROT_READ, MAP_SHARED,
		       bpf_object__find_map_fd_by_name(object, ".bss"), 0);
	if (counter == MAP_FAILED)
		err(1, "cannot map the counter");
	if (system(argv[3]))
		errx(1, "%s failed", argv[3]);
	printf("calls %llu\n", counter->calls);
	return 0;
}
