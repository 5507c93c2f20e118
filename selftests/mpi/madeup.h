/* SPDX-License-Identifier: GPL-2.0 */
/* A small MPI that KTAU cannot know. It has no PMPI_ names, and prints each call that it gets. */
#ifndef KTAU_SELFTESTS_MADEUP_H
#define KTAU_SELFTESTS_MADEUP_H

int MPI_Init(int *argc, char ***argv);
int MPI_Barrier(short comm);
int MPI_Pcontrol(int level, ...);
int MPI_Rget_accumulate(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k,
			int l, const char *last);
int MPI_Finalize(void);

#endif /* KTAU_SELFTESTS_MADEUP_H */
