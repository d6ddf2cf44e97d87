/* A job gives the same paths however often its states are stored, loaded and moved between explorers. */
#include "common/endings.h"
#include "worker/explore/explorer.h"

#include <glib/gstdio.h>
#include <setjmp.h>

#include <cmocka.h>

struct example {
    const char *source, *compiler, *find;
    uint32_t input_size;
    Pb__LibcMode libc;
    unsigned paths;
};

/* The coordinator's part, in memory: a job and the records that wait. */
struct job {
    struct arena arena;
    Pb__JobSpec spec;
    Pb__InputPiece piece, *pieces[1];
    Pb__Input input;
    ProtobufCBinaryData find;
    struct blob_set *blobs;
    GQueue waiting;  /* GBytes */
    GPtrArray *ends; /* a line for each finished path */
};

static void prepare(struct job *job, const struct example *example) {
    g_autofree char *folder = g_dir_make_tmp("warren-XXXXXX", NULL),
                    *program = g_build_filename(folder, "guest", NULL);

    g_autofree char *command =
        g_strdup_printf("%s '%s/%s' -o '%s'", example->compiler, GUEST_SOURCES, example->source, program);
    int status = 1;
    assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL) && status == 0);

    *job = (struct job){.spec = PB__JOB_SPEC__INIT,
                        .piece = PB__INPUT_PIECE__INIT,
                        .pieces = {&job->piece},
                        .input = PB__INPUT__INIT,
                        .blobs = blob_set_new(NULL, NULL),
                        .ends = g_ptr_array_new_with_free_func(g_free)};
    job->piece.min_length = job->piece.max_length = example->input_size;
    job->input.n_pieces = 1;
    job->input.pieces = job->pieces;
    job->spec.standard_input = &job->input;
    job->spec.libc = example->libc;
    if (example->find) {
        job->find = (ProtobufCBinaryData){strlen(example->find), (uint8_t *)example->find};
        job->spec.n_find = 1;
        job->spec.find = &job->find;
    }
    g_autoptr(GError) error = NULL;
    if (!explorer_prepare(&job->spec, program, NULL, job->blobs, &job->arena, &error))
        fail_msg("%s", error->message);
    assert_int_equal(g_remove(program) | g_rmdir(folder), 0);
}

static void note_end(struct job *job, Pb__Category category, const Pb__Summary *summary,
                     ProtobufCBinaryData packed) {
    const Pb__Outcome *outcome = arena_unpack(&job->arena, &pb__outcome__descriptor, packed.data, packed.len);
    g_autofree char *output = g_base64_encode(outcome->standard_output.data, outcome->standard_output.len);
    g_ptr_array_add(job->ends, g_strdup_printf("%d %d %u %lx %s", category, outcome->end_case,
                                               outcome->exit_code, summary->address, output));
}

static void file(struct job *job, const Pb__SimSuccessors *report) {
    for (size_t i = 0; i < report->n_blobs; i++)
        blob_set_add(job->blobs, g_bytes_new(report->blobs[i]->data.data, report->blobs[i]->data.len));
    for (size_t i = 0; i < report->n_successors; i++) {
        const Pb__Successor *successor = report->successors[i];
        if (successor->category == PB__CATEGORY__CATEGORY_ERRORED) fail_msg("%s", successor->summary->reason);
        if (successor->category == PB__CATEGORY__CATEGORY_ACTIVE) {
            if (!successor->ticket)
                g_queue_push_tail(&job->waiting, g_bytes_new(successor->record.data, successor->record.len));
            continue;
        }
        note_end(job, successor->category, successor->summary, successor->outcome);
    }
    for (size_t i = 0; i < report->n_endings; i++) {
        Pb__Summary summary;
        for (size_t k = 0; k < endings_count(report->endings[i]); k++)
            note_end(job, report->endings[i]->category, &summary,
                     endings_get(report->endings[i], k, &summary, &job->arena));
    }
}

static gint compare_lines(gconstpointer a, gconstpointer b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Two explorers take turns, so that no record is loaded by the one that stored it. */
static GPtrArray *run(struct job *job, const struct budget *budget, size_t keep) {
    struct explorer *explorers[] = {explorer_new(&job->spec, job->blobs, NULL),
                                    explorer_new(&job->spec, job->blobs, NULL)};
    g_queue_push_tail(&job->waiting, g_bytes_new(NULL, 0));
    for (unsigned turn = 0; job->waiting.length; turn++) {
        struct explorer *explorer = explorers[turn % 2];
        g_autoptr(GBytes) record = g_queue_pop_tail(&job->waiting);
        assert_true(explorer_adopt(explorer, g_bytes_get_data(record, NULL), g_bytes_get_size(record), NULL));
        while (explorer_backlog(explorer)) {
            explorer_run(explorer, budget);
            file(job, explorer_report(explorer, keep));
        }
    }
    for (unsigned i = 0; i < 2; i++) explorer_free(explorers[i]);
    g_ptr_array_sort(job->ends, compare_lines);
    GPtrArray *ends = job->ends;
    job->ends = g_ptr_array_new_with_free_func(g_free);
    return ends;
}

static void test_storing_changes_nothing(void **context) {
    const struct example *example = *context;
    struct job job;
    prepare(&job, example);
    g_autoptr(GPtrArray) never = run(&job, &(struct budget){.microseconds = INT64_MAX}, SIZE_MAX);
    /* The real library's start-up has no checkpoint to be a delta on, and is too long to store at every
     * block. */
    uint64_t blocks = example->libc == PB__LIBC_MODE__LIBC_REAL ? 37 : 1;
    g_autoptr(GPtrArray) always = run(&job, &(struct budget){.blocks = blocks}, 0);
    assert_int_equal(never->len, example->paths);
    assert_int_equal(always->len, never->len);
    for (unsigned i = 0; i < never->len; i++) assert_string_equal(always->pdata[i], never->pdata[i]);
    g_ptr_array_unref(job.ends);
    blob_set_free(job.blobs);
    arena_release(&job.arena);
}

int main(void) {
    static struct example examples[] = {
        {"sort.c", "gcc -O1 -DN=4", NULL, 4, PB__LIBC_MODE__LIBC_SUMMARY, 24},
        {"tree.c", "gcc -O0 -DN=4", NULL, 16, PB__LIBC_MODE__LIBC_SUMMARY, 75},
        {"tree.c", "i686-linux-gnu-gcc -O2 -DN=3", NULL, 12, PB__LIBC_MODE__LIBC_SUMMARY, 13},
        {"dispatch.c", "gcc -O2", "stdout:granted", 4, PB__LIBC_MODE__LIBC_SUMMARY, 256},
        {"scatter.c", "gcc -O2", NULL, 4, PB__LIBC_MODE__LIBC_SUMMARY, 4},
        {"rolling_key.c", "gcc -O2", "stdout:granted", 24, PB__LIBC_MODE__LIBC_SUMMARY, 25},
        {"tree.c", "gcc -O1 -DN=3", NULL, 12, PB__LIBC_MODE__LIBC_REAL, 13},
    };
    struct CMUnitTest tests[G_N_ELEMENTS(examples)];
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
        tests[i] = (struct CMUnitTest){.name = examples[i].source,
                                       .test_func = test_storing_changes_nothing,
                                       .initial_state = &examples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
