/* SPDX-License-Identifier: MIT */
/* The subcommands. argv[0] is the subcommand's name, and the result is the exit status. */
#ifndef KTAU_COMMANDS_H
#define KTAU_COMMANDS_H

/* Measuring. */

/* Reading recordings. */

/* The module. */

#endif /* KTAU_COMMANDS_H */
