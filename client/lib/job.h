/* Turns the options that describe a job into its JobSpec. The order of repeated options is kept. */
#pragma once

#include "client/lib/input.h"
#include "client/lib/seeds.h"
#include "common/blob.h"

enum {
    JOB_REPEAT_LIMIT = 4096, /* of arguments, and of the options that describe a job, each in all */
};

struct job {
    Pb__JobSpec spec;
    struct arena arena; /* holds all that `spec` points to */
    struct input_totals totals;
    size_t option_count;
    struct seeds seeds;
    const char *main_input; /* the one that the seeds stand for, as --seed-for names it; or NULL */
    const char *note;       /* what the user should know of the prepared job, or NULL */
    bool makes_own_states;  /* its user will, so a library needs no --call */
};

void job_init(struct job *job);
void job_release(struct job *job);

/* Takes one option, which is named without its dashes. */
typedef bool job_option(struct job *job, const char *option, const char *value, GError **error);
job_option job_add_stdin, job_add_file, job_add_variable, job_extend_argument, job_add_find, job_add_avoid,
    job_set_find_limit, job_set_libc, job_add_technique, job_add_plugin, job_add_state_option,
    job_add_steering, job_add_seed, job_set_main_input;
/* These make the program firmware. The second takes base, entry and console, and the third ram and device. */
job_option job_set_processor, job_set_address, job_add_range;

/* What follows `--`. It comes before any job_extend_argument. */
bool job_add_argument(struct job *job, const char *text, GError **error);

/* After the last option: applies the defaults, and has the engine check the job and bundle its files. */
bool job_prepare(struct job *job, const char *program, const char *sysroot, struct blob_set *blobs,
                 GError **error);
/* The workers that --technique threading asks for, or 0. */
uint64_t job_threads(const struct job *job);
