/* SPDX-License-Identifier: MIT */
/* The names that a back end looks up in its MPI. Whoever includes this defines the two macros. */
CALL(Barrier);
CALL(Comm_create_errhandler);
CALL(Comm_create_keyval);
CALL(Comm_dup);
CALL(Comm_free);
CALL(Comm_get_attr);
CALL(Comm_get_errhandler);
CALL(Comm_get_parent);
CALL(Comm_group);
CALL(Comm_rank);
CALL(Comm_remote_group);
CALL(Comm_set_attr);
CALL(Comm_set_errhandler);
CALL(Comm_size);
CALL(Comm_split);
CALL(Comm_split_type);
CALL(Comm_test_inter);
CALL(Error_class);
CALL(Get_elements_x);
CALL(Group_free);
CALL(Group_size);
CALL(Group_translate_ranks);
CALL(Irecv);
CALL(Lookup_name);
CALL(Publish_name);
CALL(Query_thread);
CALL(Send);
CALL(Status_set_elements_x);
CALL(Test);
CALL(Test_cancelled);
CALL(Type_size_x);
CALL(Unpublish_name);
CALL(Win_create_keyval);
CALL(Win_get_attr);
CALL(Win_get_group);
CALL(Win_set_attr);

#ifdef OPEN_MPI
VARIABLE(ompi_message_no_proc);
VARIABLE(ompi_mpi_byte);
VARIABLE(ompi_mpi_comm_null);
VARIABLE(ompi_mpi_comm_self);
VARIABLE(ompi_mpi_comm_world);
VARIABLE(ompi_mpi_errors_are_fatal);
VARIABLE(ompi_mpi_info_null);
VARIABLE(ompi_mpi_op_no_op);
VARIABLE(ompi_mpi_win_null);
VARIABLE(ompi_request_null);
#endif

#undef CALL
#undef VARIABLE
