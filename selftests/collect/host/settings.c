// SPDX-License-Identifier: GPL-2.0
/* The variables as people type them, and the runs that they name. */
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include <glib.h>
#include <kselftest_harness.h>

#include "base/error.h"
#include "settings/settings.h"
#include "support.h"

static struct ktau_settings settings;
static struct ktau_run run;

/* Read the settings from an environment of just these words. */
#define read_settings(...) ({						\
	char *const words[] = { __VA_ARGS__ };				\
									\
	clearenv();							\
	for (size_t i = 0; i < COUNT_OF(words); i++)			\
		putenv(words[i]);					\
	ktau_settings_read(&settings);					\
})

TEST(times_are_read_in_any_spelling)
{
	static const char *const spellings[] = {
		"2ms", "2 MS", " 2ms\r\n", "\357\273\2772ms", "2000us", "2000 \xc2\xb5s", ".002s",
		"0.002 sec", "2000000ns", "2.ms",
	};

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		uint64_t ns = 0;

		EXPECT_EQ(0, ktau_parse_duration("x", spellings[i], &ns));
		EXPECT_EQ(2 * MS, ns);
	}
}

TEST(what_is_no_time_is_refused_by_name)
{
	static const char *const bad[] = {
		"", "2", "ms", "-2ms", "0s", "2,5ms", "1.2.3s", "2 ms x", "1e3s", "0.5ns", "9999999h",
		"99999999999999999999999999999999999999999s",
	};

	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		uint64_t ns = 7;

		EXPECT_EQ(-EINVAL, ktau_parse_duration("--option", bad[i], &ns));
		EXPECT_EQ(7, ns);
		EXPECT_TRUE(g_str_has_prefix(ktau_last_error(), "--option: "));
	}
}

TEST(a_program_records_when_something_is_asked_for)
{
	EXPECT_EQ(0, read_settings("KTAU_EVENT= \r", "KTAU_TRACE=0", "KTAU_DIR="));
	EXPECT_FALSE(settings.record);
	EXPECT_STREQ("ktau.out", settings.dir);
	EXPECT_EQ(0, read_settings("KTAU_EVENT=vfs_write"));
	EXPECT_TRUE(settings.record);
	EXPECT_EQ(0, read_settings("KTAU_TRACE=Kernel\r", "KTAU_RECORD=off"));
	EXPECT_FALSE(settings.record);
	EXPECT_EQ(REC_TRACE_KERNEL, settings.trace);
	EXPECT_EQ(0, read_settings("KTAU_SLOWER_THAN=1s"));
	EXPECT_TRUE(settings.record);
	EXPECT_EQ(REC_TRACE_KERNEL, settings.trace);
}

TEST(a_bad_value_leaves_its_default_and_the_others)
{
	EXPECT_EQ(-EINVAL, read_settings("KTAU_SLOWEST=1001", "KTAU_BUFFER=3 MiB"));
	EXPECT_EQ(10, settings.slowest);
	EXPECT_EQ(4 << 20, settings.buffer_bytes);
	EXPECT_EQ(-EINVAL, read_settings("KTAU_BUFFER=257M"));
	EXPECT_EQ(1 << 20, settings.ring_bytes);
}

TEST(fresh_runs_are_named_by_the_time_and_differ)
{
	char before[32], after[32], first[NAME_MAX + 1];

	strftime(before, sizeof(before), "%Y%m%d-%H%M%S", gmtime(&(time_t){ time(NULL) }));
	read_settings("KTAU_DIR=a/b/c/\r");
	ASSERT_EQ(0, ktau_run_open(&run, &settings));
	strftime(after, sizeof(after), "%Y%m%d-%H%M%S", gmtime(&(time_t){ time(NULL) + 2 }));

	EXPECT_LT(0, strcmp(run.name, before));
	EXPECT_GT(0, strcmp(run.name, after));
	EXPECT_TRUE(run.base[0] == '/' && g_str_has_suffix(run.base, "/a/b/c"));
	EXPECT_TRUE(g_file_test(run.dir, G_FILE_TEST_IS_DIR));
	strcpy(first, run.name);
	ASSERT_EQ(0, ktau_run_open(&run, &settings));
	EXPECT_STRNE(first, run.name);
}

TEST(a_launcher_names_the_run)
{
	read_settings("SLURM_JOB_ID=41", "SLURM_STEP_ID=2");
	ASSERT_EQ(0, ktau_run_open(&run, &settings));
	EXPECT_STREQ("slurm-41.2", run.name);
	read_settings("SLURM_JOB_ID=41", "SLURM_STEP_ID=2", "PMIX_NAMESPACE=../x y");
	ASSERT_EQ(0, ktau_run_open(&run, &settings));
	EXPECT_STREQ("mpi-..-x-y", run.name);
	read_settings("SLURM_JOB_ID=41");
	EXPECT_FALSE(ktau_job_name(run.name));
}

#define EXPECT_JOB(expected_name, expected_rank, ...) do {		\
	read_settings(__VA_ARGS__);					\
	ASSERT_TRUE(ktau_job_name(run.name));				\
	EXPECT_STREQ(expected_name, run.name);				\
	EXPECT_STREQ(expected_rank, ktau_job_rank() ?: "none");		\
} while (0)

#define SLURM_STEP	"SLURM_JOB_ID=41", "SLURM_STEP_ID=2", "SLURM_PROCID=9"
#define PMIX_STEP	"PMIX_NAMESPACE=outer", "PMIX_RANK=8"
#define FLUX_TASK	"FLUX_JOB_ID=\306\222DCB6RV", "FLUX_TASK_RANK=3"

TEST(intel_mpi_names_the_job_whatever_started_its_proxies)
{
	EXPECT_JOB("mpi-f716-43f", "0", "I_MPI_HYDRA_UUID=f716-43f", "PMI_RANK=0", SLURM_STEP,
		   PMIX_STEP, FLUX_TASK);
}

TEST(pals_names_the_job_unless_slurm_stands_in_for_it)
{
	EXPECT_JOB("pals-5a2e-4c1b", "6", "PALS_APID=5a2e-4c1b", "PALS_RANKID=6", SLURM_STEP);
	EXPECT_JOB("slurm-41.2", "9", "PALS_APID=41.2", "PALS_RANKID=9", SLURM_STEP);
}

TEST(flux_names_the_job_alike_in_any_locale)
{
	EXPECT_JOB("flux-fDCB6RV", "3", FLUX_TASK, SLURM_STEP, "PALS_APID=123");
	EXPECT_JOB("flux-fDCB6RV", "3", "FLUX_JOB_ID=fDCB6RV", "FLUX_TASK_RANK=3");
	EXPECT_JOB("flux-fD2e73NP.fDCB6RV", "3", FLUX_TASK,
		   "FLUX_JOB_ID_PATH=/\306\222D2e73NP/\306\222DCB6RV");
	EXPECT_JOB("mpi-outer", "8", FLUX_TASK, PMIX_STEP);
	read_settings("FLUX_URI=local:///run/flux/local", "FLUX_ENCLOSING_ID=fD2e73NP");
	EXPECT_FALSE(ktau_job_name(run.name));
}

/* This process plays Flux's shell: it takes that name, and makes the socket. */
TEST(flux_names_the_job_whatever_started_flux)
{
	int sockets[2];

	ASSERT_LE(strlen("flux-shell"), strlen(program_invocation_name));
	strcpy(program_invocation_name, "flux-shell");
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	ASSERT_EQ(77, dup2(sockets[0], 77));
	EXPECT_JOB("flux-fDCB6RV", "3", FLUX_TASK, "PMI_FD=77", PMIX_STEP, "I_MPI_HYDRA_UUID=f716");
}

TEST(a_name_cannot_leave_the_directory)
{
	read_settings("KTAU_RUN=..");
	EXPECT_EQ(-EINVAL, ktau_run_open(&run, &settings));
	read_settings("KTAU_RUN=a/b");
	EXPECT_EQ(-EINVAL, ktau_run_open(&run, &settings));
}

TEST_HARNESS_MAIN
