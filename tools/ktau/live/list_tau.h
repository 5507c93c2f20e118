/* SPDX-License-Identifier: MIT */
#ifndef KTAU_LIST_TAU_H
#define KTAU_LIST_TAU_H

/* Print TAU's symbol file. @fd is an open device. Returns 0, or an error with a sentence. */
int list_tau_symbols(int fd);

#endif /* KTAU_LIST_TAU_H */
