#include "client/lib/api/base.h"
#include "client/lib/api/binding.h"
#include "client/lib/api/plugins.h"
#include "client/lib/job.h"
#include "worker/loader/files.h"
#include "worker/loader/symbols.h"

enum { POOL_SLACK = 24 << 20 };

/* ---- What a project keeps alive ---- */

static void free_attachment(gpointer data) {
    struct attachment *attachment = data;
    if (attachment->release) attachment->release(attachment->data);
    g_free(attachment);
}

static void mark_attachment(gpointer key G_GNUC_UNUSED, gpointer data, gpointer context G_GNUC_UNUSED) {
    const struct attachment *attachment = data;
    if (attachment->mark) attachment->mark(attachment->data);
}

static void mark_expressions(const struct warren_project *project) {
    for (const GList *link = project->exprs.head; link; link = link->next) {
        const struct warren_expr *expr = link->data;
        for (size_t i = 0; i < limb_count(expr->width); i++) expr_mark(project->pool, expr->limbs[i]);
    }
}

static void mark(void *context) {
    struct warren_project *project = context;
    state_mark(project->loaded, project->pool);
    for (const GList *link = project->states.head; link; link = link->next)
        state_mark(((const struct warren_state *)link->data)->state, project->pool);
    mark_expressions(project);
    g_hash_table_foreach(project->registry, mark_attachment, NULL);
}

void project_collect(struct warren_project *project) {
    if (!project->callbacks && !project->driver->state &&
        expr_pool_bytes(project->pool) > project->search->collect_at + POOL_SLACK)
        search_collect(project->search);
}

/* ---- Its life ---- */

static struct warren_project *project_allocate(const char *plugin_folder) {
    struct warren_project *project = g_new0(struct warren_project, 1);
    project->references = 1;
    project->plugin_folder = g_strdup(plugin_folder);
    project->registry = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_attachment);
    project->plugins = g_ptr_array_new();
    return project;
}

static void project_free(struct warren_project *project) {
    project->references = 1; /* what is released below may take and drop references */

    if (project->engine) hooks_release(project);
    stepping_free(project);
    g_hash_table_unref(project->registry);
    /* Only a plugin that has kept a handle for good leaves any. */
    while (project->states.head) warren_state_unref(project->states.head->data);
    while (project->exprs.head) warren_expr_unref(project->exprs.head->data);
    state_free(project->loaded);
    symbol_table_free(project->symbols);
    if (!project->search && project->pool) expr_pool_free(project->pool);
    explorer_free(project->explorer);
    plugins_unload(project);
    blob_set_free(project->blobs);
    client_close(project->client);
    warren_error_free(project->hook_error);
    arena_release(&project->arena);
    g_free(project->plugin_folder);
    g_free(project);
}

struct warren_project *warren_project_ref(struct warren_project *project) {
    if (project) project->references++;
    return project;
}

void warren_project_unref(struct warren_project *project) {
    if (project && --project->references == 0) project_free(project);
}

static struct warren_error *serve(struct warren_project *project, struct search *search) {
    project->search = search;
    project->engine = search->engine;
    project->driver = search->engine->driver;
    project->pool = project->driver->machine.pool;
    project->spec = search->plan.spec;
    struct warren_state *loaded = NULL;
    API_TRY(state_load(&loaded, project, NULL));
    project->loaded = state_unwrap(loaded);
    project->symbols = symbol_table_new(project->loaded->variable_count);
    search->guest.context = project;
    search->guest.mark = mark;
    state_codec_keep_history(search->codec, history_unpack);
    return plugins_load(project);
}

/* Consumes the project, which has its specification and blobs unless there has been a failure. */
static struct warren_error *open_project(struct warren_project **result, struct warren_project *project,
                                         GError *failure) {
    if (!failure) project->explorer = explorer_new(project->spec, project->blobs, &failure);
    struct warren_error *error =
        failure ? api_error_from(failure) : serve(project, explorer_search(project->explorer));
    if (error)
        project_free(project);
    else
        *result = project;
    return error;
}

struct warren_project *warren_binding_bare_project(void) {
    struct warren_project *project = project_allocate(NULL);
    project->pool = expr_pool_new();
    project->symbols = symbol_table_new(0);
    return project;
}

size_t warren_binding_collect(struct warren_project *bare) {
    mark_expressions(bare);
    expr_sweep(bare->pool);
    return bare->exprs.length;
}

static void release_from_worker(void *project) { project_free(project); }

bool plugins_load_for_worker(struct explorer *explorer, const char *folder, GError **error) {
    struct warren_project *project = project_allocate(folder);
    struct search *search = explorer_search(explorer);
    search->guest.context = project;
    search->guest.release = release_from_worker;
    return api_error_to(error, serve(project, search));
}

static bool add_options(struct job *job, const char *const *values, const char *name, job_option *add,
                        GError **error) {
    for (; values && *values; values++) {
        if (++job->option_count > JOB_REPEAT_LIMIT)
            return error_set(error, ERROR_INPUT, "a job has at most %d options", JOB_REPEAT_LIMIT);
        if (add ? add(job, name, *values, error) : job_add_argument(job, *values, error)) continue;
        g_prefix_error(error, "%s '%.100s': ", name, *values);
        return false;
    }
    return true;
}

static bool add_board(struct job *job, const struct warren_project_options *options, GError **error) {
    return add_options(job, (const char *[]){options->arch, NULL}, "arch", job_set_processor, error) &&
           add_options(job, (const char *[]){options->base, NULL}, "base", job_set_address, error) &&
           add_options(job, (const char *[]){options->entry, NULL}, "entry", job_set_address, error) &&
           add_options(job, (const char *[]){options->console, NULL}, "console", job_set_address, error) &&
           add_options(job, options->ram, "ram", job_add_range, error) &&
           add_options(job, options->devices, "device", job_add_range, error);
}

struct warren_error *warren_project_new(struct warren_project **project, const char *path,
                                        const struct warren_project_options *options) {
    struct warren_project_options settings;
    API_NOT_NULL(project);
    API_NOT_NULL(path);
    API_OPTIONS(settings, options);
    API_REQUIRE((unsigned)settings.libc <= WARREN_LIBC_REAL, "there is no such libc mode");
    struct warren_project *made = project_allocate(settings.plugin_folder);
    made->blobs = blob_set_new(NULL, NULL);
    struct job job;
    job_init(&job);
    job.makes_own_states = true;
    job.spec.load_address = settings.load_address;
    job.spec.counts_stdin = true;
    job.spec.libc = (Pb__LibcMode)settings.libc;
    GError *failure = NULL;
    if (add_options(&job, settings.standard_input, "standard_input", job_add_stdin, &failure) &&
        add_options(&job, settings.arguments, "argument", NULL, &failure) &&
        add_options(&job, settings.files, "file", job_add_file, &failure) &&
        add_options(&job, settings.environment, "environment", job_add_variable, &failure) &&
        add_board(&job, &settings, &failure) &&
        add_options(&job, settings.seeds, "seed", job_add_seed, &failure) &&
        add_options(&job, (const char *[]){settings.seed_for, NULL}, "seed_for", job_set_main_input,
                    &failure) &&
        add_options(&job, settings.plugins, "plugin", job_add_plugin, &failure))
        job_prepare(&job, path, settings.sysroot, made->blobs, &failure);
    made->spec = arena_copy(&job.arena, &job.spec, sizeof job.spec);
    made->arena = job.arena;
    seeds_release(&job.seeds);
    return open_project(project, made, failure);
}

struct warren_error *project_of_job(struct warren_project **project, struct client *client, uint64_t job,
                                    const char *plugin_folder) {
    struct warren_project *made = project_allocate(plugin_folder);
    GError *failure = NULL;
    made->job = job;
    made->blobs = client_blobs(client, job);
    made->spec = client_spec(client, job, &made->arena, &failure);
    return open_project(project, made, failure);
}

struct warren_error *warren_project_attach(struct warren_project **project, const char *endpoint,
                                           uint64_t job, const struct warren_attach_options *options) {
    struct warren_attach_options settings;
    API_NOT_NULL(project);
    API_NOT_NULL(endpoint);
    API_OPTIONS(settings, options);
    GError *failure = NULL;
    struct client *client = client_connect(endpoint, settings.keys, &failure);
    if (!client) return api_error_from(failure);
    struct warren_error *error = project_of_job(project, client, job, settings.plugin_folder);
    if (error)
        client_close(client);
    else
        (*project)->client = client;
    return error;
}

/* ---- The program ---- */

static const struct arch *arch_of(const struct warren_project *project) {
    return project->driver->machine.arch;
}

const char *warren_project_filename(const struct warren_project *project) {
    return project ? project->engine->program->files[FILE_EXECUTABLE].path : NULL;
}

const char *warren_project_arch(const struct warren_project *project) {
    return project ? arch_of(project)->name : NULL;
}
unsigned warren_project_bits(const struct warren_project *project) {
    return project ? arch_of(project)->word_size * 8U : 0;
}
bool warren_project_is_big_endian(const struct warren_project *project) {
    return project && arch_of(project)->big_endian;
}

uint64_t warren_project_entry(const struct warren_project *project) {
    return project ? program_layout(project->engine->program)->entry : 0;
}

enum warren_libc warren_project_libc(const struct warren_project *project) {
    return project ? (enum warren_libc)project->spec->libc : WARREN_LIBC_AUTO;
}

struct warren_error *warren_project_find_symbol(uint64_t *address, struct warren_project *project,
                                                const char *place) {
    API_NOT_NULL(address);
    API_NOT_NULL(project);
    API_NOT_NULL(place);
    GError *failure = NULL;
    uint64_t found = 0;
    if (!program_resolve(&found, project->engine->program, place, false, &failure))
        return api_error_from(failure);
    *address = found;
    return NULL;
}

bool warren_project_symbol(struct warren_symbol *symbol, struct warren_project *project, size_t index) {
    if (!symbol || !project) return false;
    const struct program *program = project->engine->program;
    size_t count = 0;
    const struct symbol *symbols = symbols_of(program->files[FILE_EXECUTABLE].image, &count);
    if (index >= count) return false;
    *symbol = (struct warren_symbol){symbols[index].name, symbols[index].address + program->shift,
                                     symbols[index].size, symbols[index].kind == SYMBOL_STUB};
    return true;
}

struct warren_extent warren_project_extent(const struct warren_project *project) {
    if (!project) return (struct warren_extent){0};
    const struct program *program = project->engine->program;
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    return (struct warren_extent){image->low + program->shift, image->high + program->shift, program->shift};
}

struct description {
    struct engine *engine;
    uint64_t address;
    char **text;
};

static void describe(struct machine *machine G_GNUC_UNUSED, void *context) {
    const struct description *description = context;
    *description->text = g_strdup(engine_name(description->engine, description->address));
}

struct warren_error *warren_project_describe_addr(char **text, struct warren_project *project,
                                                  uint64_t address) {
    API_NOT_NULL(text);
    API_NOT_NULL(project);
    g_autoptr(warren_state) state = state_wrap(project, state_copy(project->loaded));
    return state_act(state, describe, &(struct description){project->engine, address, text});
}
