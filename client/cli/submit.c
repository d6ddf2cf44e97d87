#include "client/cli/command.h"
#include "client/cli/job_file.h"
#include "client/cli/json.h"
#include "client/cli/report.h"
#include "client/cli/text.h"
#include "common/file.h"

#include <inttypes.h>

struct submission {
    const struct invocation *invocation;
    bool only_checks;
};

static bool send_job(const struct invocation *invocation, const struct options *own, struct blob_set *blobs,
                     GError **error) {
    g_autofree char *name = client_program_name(&own->job.spec);
    Pb__JobSettings settings = PB__JOB_SETTINGS__INIT;
    settings.name = name;
    options_apply_settings(invocation->options, &settings);
    options_apply_settings(own, &settings);
    uint64_t id = client_submit(invocation->client, &own->job.spec, blobs, &settings, SUBMIT_NEW, error);
    if (!id) return false;

    if (invocation->options->json)
        print_json(json_pack("{sI so}", "id", (json_int_t)id, "name", to_json_text(settings.name)));
    else
        printf("%" PRIu64 "\n", id);
    fflush(stdout);
    if (own->job.note) text_print(stderr, "%s", own->job.note);
    return true;
}

/* `own` are the options of this job alone. */
static bool submit(const struct submission *submission, struct options *own, GError **error) {
    if (own->operand_count == 0) return error_set(error, ERROR_INPUT, "no PROGRAM is named");
    if (own->operand_count > 1)
        return error_set(error, ERROR_INPUT, "unexpected argument '%s'; the guest's arguments go after --",
                         own->operands[1]);
    struct blob_set *blobs = blob_set_new(NULL, NULL);
    bool done = job_prepare(&own->job, own->operands[0], own->sysroot, blobs, error) &&
                (submission->only_checks || send_job(submission->invocation, own, blobs, error));
    blob_set_free(blobs);
    return done;
}

static bool submit_line(void *submission, char *const *words, GError **error) {
    struct options *own = options_parse(OPTIONS_JOB | OPTIONS_SETTINGS, words, error);
    if (!own) return false;
    bool done = submit(submission, own, error);
    options_free(own);
    return done;
}

bool command_submit(struct invocation *invocation, GError **error) {
    struct options *options = invocation->options;
    struct submission sending = {invocation, false}, checking = {invocation, true};
    if (!options->job_file) return submit(&sending, options, error);

    if (options->operand_count || options->job.option_count || options->job.spec.n_arguments)
        return error_set(error, ERROR_INPUT, "with --jobs, each PROGRAM and its options go in the file");
    g_autoptr(GBytes) contents = file_read(options->job_file, JOB_FILE_LIMIT, error);
    /* A mistake on any line submits nothing, so the mended file can be submitted whole. */
    return contents && job_file_each(contents, options->job_file, submit_line, &checking, error) &&
           job_file_each(contents, options->job_file, submit_line, &sending, error);
}
