// SPDX-License-Identifier: MIT
/*
 * Names for communicators on which all members agree, without a message between them.
 *
 * Whoever is in a communicator took part in making it. So each member can count the communicators
 * that have the same list of ranks, and the list and the count name it.
 */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "arrivals.h"
#include "backend.h"
#include "base/atomic.h"
#include "base/hash.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;	/* for @groups, and new teams */
static void *groups;
static MPI_Group world_group;
static struct channel world_channel;
static int comm_key, window_key;

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->peers_key > b->peers_key) - (a->peers_key < b->peers_key);
}

/* A group that is not in the tree yet. It frees @members. */
static struct group *describe(MPI_Group members)
{
	struct group *group;
	int size, *ranks;

	pmpi.Group_size(members, &size);
	group = calloc(1, sizeof(*group) + size * sizeof(int));
	ranks = calloc(size, sizeof(int));
	if (group && ranks) {
		for (int i = 0; i < size; i++)
			ranks[i] = i;
		pmpi.Group_translate_ranks(members, size, ranks, world_group, group->peers);
		group->nr_peers = size;
		for (int i = 0; i < size; i++)
			group->key = hash_mix(group->key + group->peers[i]);
		group->peers_key = group->key;
	} else {
		free(group);
		group = NULL;
	}
	free(ranks);
	pmpi.Group_free(&members);
	return group;
}

/* The one group that is like @fresh, which it takes. */
static struct group *intern(struct group *fresh)
{
	struct group **node, *group;

	if (!fresh)
		return NULL;
	pthread_mutex_lock(&lock);
	node = tsearch(fresh, &groups, compare_groups);
	group = node ? *node : NULL;
	if (group != fresh)
		free(fresh);
	else if (group->key == group->peers_key)
		group->rank_set = arrivals_rank_set(group->peers, group->nr_peers);
	pthread_mutex_unlock(&lock);
	return group;
}

static struct group *group_of_comm(MPI_Comm comm)
{
	struct group *local, *remote;
	MPI_Group members;
	int inter;

	pmpi.Comm_group(comm, &members);
	local = describe(members);
	pmpi.Comm_test_inter(comm, &inter);
	if (!local || !inter)
		return intern(local);

	pmpi.Comm_remote_group(comm, &members);
	remote = describe(members);
	if (remote)
		remote->key += local->key;
	free(local);
	return intern(remote);
}

static struct channel *channel_new(struct group *group)
{
	struct channel *channel = group ? malloc(sizeof(*channel)) : NULL;

	if (!channel) {
		ktau_lose("mpi_communicators", 1);
		return NULL;
	}
	channel->group = group;
	channel->id = group->key + uatomic_add_return(&group->nr_comms, 1) - 1;
	return channel;
}

/* MPI_Comm_idup() calls this in the program's order, long before its result may be touched. */
static int copy_channel(MPI_Comm comm, int key, void *state, void *old, void *copy, int *copied)
{
	struct channel *channel = channel_new((struct group *)((struct channel *)old)->group);

	*(struct channel **)copy = channel;
	*copied = !!channel;
	return MPI_SUCCESS;
}

static int delete_channel(MPI_Comm comm, int key, void *channel, void *state)
{
	free(channel);
	return MPI_SUCCESS;
}

static struct channel look_up(MPI_Comm comm)
{
	struct channel *channel;
	int found = 0;

	if (comm == MPI_COMM_NULL ||
	    pmpi.Comm_get_attr(comm, comm_key, &channel, &found) != MPI_SUCCESS)
		return (struct channel){};
	if (found)
		return *channel;

	channel = channel_new(group_of_comm(comm));
	if (!channel)
		return (struct channel){};
	pmpi.Comm_set_attr(comm, comm_key, channel);
	return *channel;
}

struct channel channel_of_comm(MPI_Comm comm)
{
	return comm == MPI_COMM_WORLD ? world_channel : look_up(comm);
}

/* One-sided transfers match nothing, so windows of the same ranks need not be told apart. */
struct channel channel_of_window(MPI_Win window)
{
	struct group *group;
	MPI_Group members;
	int found = 0;

	if (window == MPI_WIN_NULL ||
	    pmpi.Win_get_attr(window, window_key, &group, &found) != MPI_SUCCESS)
		return (struct channel){};
	if (!found) {
		pmpi.Win_get_group(window, &members);
		group = intern(describe(members));
		pmpi.Win_set_attr(window, window_key, group);
	}
	return (struct channel){ .group = group, .id = group ? group->key : 0 };
}

static int copy_no_group(MPI_Win window, int key, void *state, void *old, void *copy, int *copied)
{
	*copied = 0;
	return MPI_SUCCESS;
}

static int keep_group(MPI_Win window, int key, void *group, void *state)
{
	return MPI_SUCCESS;
}

void groups_start(void)
{
	pmpi.Comm_group(MPI_COMM_WORLD, &world_group);
	pmpi.Comm_create_keyval(copy_channel, delete_channel, &comm_key, NULL);
	pmpi.Win_create_keyval(copy_no_group, keep_group, &window_key, NULL);
	world_channel = look_up(MPI_COMM_WORLD);
}
