/* SPDX-License-Identifier: MIT */
/* The descriptors that ktau run got for its program. */
#ifndef KTAU_INHERITED_H
#define KTAU_INHERITED_H

/*
 * Once the program has them: when it closes a pipe, a socket or a flock()ed file, others must see
 * that. Standard error stays.
 */
void inherited_let_go(void);

#endif /* KTAU_INHERITED_H */
