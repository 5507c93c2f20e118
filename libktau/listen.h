/* SPDX-License-Identifier: MIT */
/* The collector's end of the socket that arena.h describes. */
#ifndef KTAU_LISTEN_H
#define KTAU_LISTEN_H

#define KTAU_LISTEN_NAME	32

/*
 * Listen under a new abstract name, which needs no directory and leaves nothing behind. @name gets
 * the value for $KTAU_COLLECTOR. Returns a socket that does not block, or a negative errno value.
 */
int ktau_listen(char name[KTAU_LISTEN_NAME]);

#endif /* KTAU_LISTEN_H */
