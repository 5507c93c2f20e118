/* SPDX-License-Identifier: MIT */
/*
 * What a back end uses of its MPI.
 *
 * A back end is linked with no MPI, so it serves every library of one ABI and never brings a second
 * one into the program. It calls PMPI_X() as pmpi.X().
 */
#ifndef KTAU_MPI_IMPORTS_H
#define KTAU_MPI_IMPORTS_H

#include <mpi.h>

#include "call.h"

#define IMPORTED_CALLS(X)								\
	X(Barrier) X(Comm_create_errhandler) X(Comm_create_keyval) X(Comm_dup)		\
	X(Comm_free) X(Comm_get_attr) X(Comm_get_errhandler) X(Comm_get_parent)		\
	X(Comm_group) X(Comm_rank) X(Comm_remote_group) X(Comm_set_attr)		\
	X(Comm_set_errhandler) X(Comm_size) X(Comm_split) X(Comm_split_type)		\
	X(Comm_test_inter) X(Error_class) X(Get_elements_x) X(Group_free) X(Group_size)	\
	X(Group_translate_ranks) X(Irecv) X(Lookup_name) X(Publish_name)		\
	X(Query_thread) X(Send) X(Status_set_elements_x) X(Test) X(Test_cancelled)	\
	X(Type_size_x) X(Unpublish_name) X(Win_create_keyval) X(Win_get_attr)		\
	X(Win_get_group) X(Win_set_attr)

/* Open MPI's constants are the addresses of variables. */
#ifdef OPEN_MPI
#define IMPORTED_VARIABLES(X)								\
	X(ompi_message_no_proc) X(ompi_mpi_byte) X(ompi_mpi_comm_null)			\
	X(ompi_mpi_comm_self) X(ompi_mpi_comm_world) X(ompi_mpi_errors_are_fatal)	\
	X(ompi_mpi_info_null) X(ompi_mpi_op_no_op) X(ompi_mpi_win_null)			\
	X(ompi_request_null)
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, name)	((type)pmpi.name)
#else
#define IMPORTED_VARIABLES(X)
#endif

#define CALL_MEMBER(name)	typeof(PMPI_##name) *(name);
#define VARIABLE_MEMBER(name)	void *(name);

extern __attribute__((visibility("hidden"))) struct imports {
	IMPORTED_CALLS(CALL_MEMBER)
	IMPORTED_VARIABLES(VARIABLE_MEMBER)
} pmpi;

/* False if the MPI lacks any of them. */
bool imports_find(mpi_finder *find);

#endif /* KTAU_MPI_IMPORTS_H */
