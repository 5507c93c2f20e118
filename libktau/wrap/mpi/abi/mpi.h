/* SPDX-License-Identifier: MIT */
/*
 * As much of version 1 of MPI 5's standard ABI as a back end uses. The standard fixes every value,
 * so this back end is built without any MPI. selftests/matrix/mpi_abi.sh compares it with MPICH's.
 */
#ifndef KTAU_MPI_ABI_H
#define KTAU_MPI_ABI_H

#include <stdint.h>

typedef int64_t MPI_Count;
typedef struct MPI_ABI_Comm *MPI_Comm;
typedef struct MPI_ABI_Datatype *MPI_Datatype;
typedef struct MPI_ABI_Errhandler *MPI_Errhandler;
typedef struct MPI_ABI_Group *MPI_Group;
typedef struct MPI_ABI_Info *MPI_Info;
typedef struct MPI_ABI_Message *MPI_Message;
typedef struct MPI_ABI_Op *MPI_Op;
typedef struct MPI_ABI_Request *MPI_Request;
typedef struct MPI_ABI_Win *MPI_Win;

typedef struct {
	int MPI_SOURCE;
	int MPI_TAG;
	int MPI_ERROR;
	int MPI_internal[5];
} MPI_Status;

#define MPI_NO_OP		((MPI_Op)0x3d)
#define MPI_COMM_NULL		((MPI_Comm)0x100)
#define MPI_COMM_WORLD		((MPI_Comm)0x101)
#define MPI_COMM_SELF		((MPI_Comm)0x102)
#define MPI_WIN_NULL		((MPI_Win)0x110)
#define MPI_MESSAGE_NO_PROC	((MPI_Message)0x129)
#define MPI_INFO_NULL		((MPI_Info)0x130)
#define MPI_ERRORS_ARE_FATAL	((MPI_Errhandler)0x141)
#define MPI_REQUEST_NULL	((MPI_Request)0x180)
#define MPI_BYTE		((MPI_Datatype)0x247)
#define MPI_STATUS_IGNORE	((MPI_Status *)0)

#define MPI_SUCCESS		0
#define MPI_ERR_TRUNCATE	15
#define MPI_ANY_TAG		(-2)
#define MPI_PROC_NULL		(-3)
#define MPI_UNDEFINED		(-32766)
#define MPI_THREAD_MULTIPLE	4096
#define MPI_COMM_TYPE_SHARED	221
#define MPI_MAX_PORT_NAME	1024

typedef int MPI_Comm_copy_attr_function(MPI_Comm, int, void *, void *, void *, int *);
typedef int MPI_Comm_delete_attr_function(MPI_Comm, int, void *, void *);
typedef void MPI_Comm_errhandler_function(MPI_Comm *, int *, ...);
typedef int MPI_Win_copy_attr_function(MPI_Win, int, void *, void *, void *, int *);
typedef int MPI_Win_delete_attr_function(MPI_Win, int, void *, void *);

int PMPI_Barrier(MPI_Comm comm);
int PMPI_Comm_create_errhandler(MPI_Comm_errhandler_function *on_error, MPI_Errhandler *handler);
int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function *on_copy,
			    MPI_Comm_delete_attr_function *on_delete, int *key, void *state);
int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy);
int PMPI_Comm_free(MPI_Comm *comm);
int PMPI_Comm_get_attr(MPI_Comm comm, int key, void *value, int *found);
int PMPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *handler);
int PMPI_Comm_get_parent(MPI_Comm *parent);
int PMPI_Comm_group(MPI_Comm comm, MPI_Group *group);
int PMPI_Comm_rank(MPI_Comm comm, int *rank);
int PMPI_Comm_remote_group(MPI_Comm comm, MPI_Group *group);
int PMPI_Comm_set_attr(MPI_Comm comm, int key, void *value);
int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler);
int PMPI_Comm_size(MPI_Comm comm, int *size);
int PMPI_Comm_split(MPI_Comm comm, int colour, int order, MPI_Comm *part);
int PMPI_Comm_split_type(MPI_Comm comm, int type, int order, MPI_Info info, MPI_Comm *part);
int PMPI_Comm_test_inter(MPI_Comm comm, int *inter);
int PMPI_Error_class(int code, int *error_class);
int PMPI_Get_elements_x(const MPI_Status *status, MPI_Datatype type, MPI_Count *count);
int PMPI_Group_free(MPI_Group *group);
int PMPI_Group_size(MPI_Group group, int *size);
int PMPI_Group_translate_ranks(MPI_Group from, int count, const int *ranks, MPI_Group to,
			       int *translated);
int PMPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
	       MPI_Request *request);
int PMPI_Lookup_name(const char *name, MPI_Info info, char *port);
int PMPI_Publish_name(const char *name, MPI_Info info, const char *port);
int PMPI_Query_thread(int *level);
int PMPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm);
int PMPI_Status_set_elements_x(MPI_Status *status, MPI_Datatype type, MPI_Count count);
int PMPI_Test(MPI_Request *request, int *done, MPI_Status *status);
int PMPI_Test_cancelled(const MPI_Status *status, int *cancelled);
int PMPI_Type_size_x(MPI_Datatype type, MPI_Count *size);
int PMPI_Unpublish_name(const char *name, MPI_Info info, const char *port);
int PMPI_Win_create_keyval(MPI_Win_copy_attr_function *on_copy,
			   MPI_Win_delete_attr_function *on_delete, int *key, void *state);
int PMPI_Win_get_attr(MPI_Win window, int key, void *value, int *found);
int PMPI_Win_get_group(MPI_Win window, MPI_Group *group);
int PMPI_Win_set_attr(MPI_Win window, int key, void *value);

#endif /* KTAU_MPI_ABI_H */
