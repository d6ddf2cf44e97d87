#include "client/lib/engine/step.h"

enum { MAX_DEPTH = 64, MAX_OPT_LEVEL = 2 };

/* ---- Layers ---- */

static const struct warren_layer stock_layers[WARREN_STOCK_LAYERS] = {
    [WARREN_LAYER_FAILURE] = {.options = {.name = "failure", .process_successors = failure_process}},
    [WARREN_LAYER_SYSCALL] = {.options = {.name = "syscall", .process_successors = syscall_process}},
    [WARREN_LAYER_HOOKS] = {.options = {.name = "hooks", .process_successors = hooks_process}},
    [WARREN_LAYER_UNICORN] = {.options = {.name = "unicorn", .process_successors = unicorn_process}},
    [WARREN_LAYER_SUPER_FASTPATH] = {.options = {.name = "super-fastpath"}},
    [WARREN_LAYER_TRACK_ACTIONS] = {.options = {.name = "track-actions"}},
    [WARREN_LAYER_INSPECT] = {.options = {.name = "inspect"}},
    [WARREN_LAYER_RESILIENCE] = {.options = {.name = "resilience"}},
    [WARREN_LAYER_VEX] = {.options = {.name = "vex", .process_successors = block_process}},
};

struct warren_layer *warren_layer_stock(enum warren_stock_layer layer) {
    return (unsigned)layer < WARREN_STOCK_LAYERS ? (struct warren_layer *)&stock_layers[layer] : NULL;
}

static bool is_stock(const struct warren_layer *layer) { return !layer->references; }

struct warren_error *warren_layer_new(struct warren_layer **layer,
                                      const struct warren_layer_options *options) {
    struct warren_layer_options settings;
    API_NOT_NULL(layer);
    API_OPTIONS(settings, options);
    API_NOT_NULL(settings.process_successors);
    size_t count = settings.address_count;
    API_ADDRESSES("a layer", settings.addresses, count);
    settings.name = g_utf8_make_valid(settings.name ? settings.name : "unnamed", -1);
    settings.addresses = g_memdup2(settings.addresses, count * sizeof(uint64_t));
    *layer = g_memdup2(&(struct warren_layer){1, settings}, sizeof **layer);
    return NULL;
}

struct warren_layer *warren_layer_ref(struct warren_layer *layer) {
    if (layer && !is_stock(layer)) layer->references++;
    return layer;
}

void warren_layer_unref(struct warren_layer *layer) {
    if (!layer || is_stock(layer) || --layer->references) return;
    if (layer->options.release) layer->options.release(layer->options.context);
    g_free((void *)layer->options.name);
    g_free((void *)layer->options.addresses);
    g_free(layer);
}

const char *warren_layer_name(const struct warren_layer *layer) { return layer ? layer->options.name : NULL; }

bool layer_is_asked(const struct warren_layer *layer, const struct state *state) {
    for (size_t i = 0; i < layer->options.address_count; i++)
        if (layer->options.addresses[i] == state->address && state->phase == PHASE_RUNNING) return true;
    return !layer->options.address_count || state->address_space;
}

/* ---- Engines ---- */

static struct warren_engine *engine_allocate(struct warren_project *project) {
    struct warren_engine *engine = g_new0(struct warren_engine, 1);
    engine->project = project;
    engine->stops = g_array_new(false, false, sizeof(uint64_t));
    return engine;
}

static void prepend_layer(struct warren_engine *engine, struct warren_layer *layer) {
    memmove(engine->layers + 1, engine->layers, engine->count++ * sizeof(struct warren_layer *));
    engine->layers[0] = warren_layer_ref(layer);
    if (is_stock(layer)) engine->stock |= 1U << (layer - stock_layers);
    g_array_append_vals(engine->stops, layer->options.addresses, (unsigned)layer->options.address_count);
}

static void free_if_unused(struct warren_engine *engine) {
    if (engine->references || engine->project_references) return;
    for (size_t i = 0; i < engine->count; i++) warren_layer_unref(engine->layers[i]);
    g_array_unref(engine->stops);
    g_free(engine);
}

static void project_drops(struct warren_engine *engine) {
    if (!engine) return;
    engine->project_references--;
    free_if_unused(engine);
}

struct warren_error *warren_engine_new(struct warren_engine **engine, struct warren_project *project,
                                       struct warren_layer *const *layers, size_t count) {
    API_NOT_NULL(engine);
    API_NOT_NULL(project);
    API_REQUIRE(!project->is_in_plugin, "a plugin adds layers with warren_plugin_add_layer");
    API_REQUIRE((layers || !count) && count <= WARREN_MAX_LAYERS, "an engine has a list of up to %d layers",
                WARREN_MAX_LAYERS);
    for (size_t i = 0; i < count; i++) API_REQUIRE(layers[i], "layer %zu is NULL", i);
    *engine = warren_engine_ref(engine_allocate(project));
    while (count) prepend_layer(*engine, layers[--count]);
    return NULL;
}

struct warren_engine *warren_engine_ref(struct warren_engine *engine) {
    if (!engine) return NULL;
    engine->references++;
    warren_project_ref(engine->project);
    return engine;
}

void warren_engine_unref(struct warren_engine *engine) {
    if (!engine) return;
    struct warren_project *project = engine->project;
    engine->references--;
    free_if_unused(engine);
    warren_project_unref(project);
}

struct warren_project *warren_engine_project(const struct warren_engine *engine) {
    return engine ? engine->project : NULL;
}
struct warren_layer *warren_engine_layer(const struct warren_engine *engine, size_t index) {
    return engine && index < engine->count ? engine->layers[index] : NULL;
}
struct warren_state *warren_engine_state(const struct warren_engine *engine) {
    return engine ? engine->state : NULL;
}

struct stepping *stepping_of(struct warren_project *project) {
    if (project->stepping) return project->stepping;
    struct warren_engine *engine = engine_allocate(project);
    engine->project_references = 1;
    for (size_t left = WARREN_STOCK_LAYERS; left > 0; left--)
        prepend_layer(engine, warren_layer_stock(left - 1));
    project->stepping = g_new(struct stepping, 1);
    *project->stepping = (struct stepping){{outer_run}, project, .job_engine = engine};
    return project->stepping;
}

void stepping_free(struct warren_project *project) {
    struct stepping *stepping = project->stepping;
    if (!stepping) return;
    project->engine->outer = NULL;
    project_drops(stepping->user_engine);
    project_drops(stepping->job_engine);
    step_cache_free(stepping->blocks);
    g_free(g_steal_pointer(&project->stepping));
}

struct warren_engine *warren_project_default_engine(struct warren_project *project) {
    if (!project) return NULL;
    const struct stepping *stepping = stepping_of(project);
    return stepping->user_engine ? stepping->user_engine : stepping->job_engine;
}

struct warren_error *warren_project_set_default_engine(struct warren_project *project,
                                                       struct warren_engine *engine) {
    API_NOT_NULL(project);
    API_REQUIRE(!engine || engine->project == project, "the engine is of another project");
    struct stepping *stepping = stepping_of(project);
    struct warren_engine *old = stepping->user_engine;
    stepping->user_engine = engine == stepping->job_engine ? NULL : engine;
    if (stepping->user_engine) engine->project_references++;
    project_drops(old);
    return NULL;
}

struct warren_error *warren_plugin_add_layer(struct warren_plugin *plugin, struct warren_layer *layer) {
    API_NOT_NULL(plugin);
    API_REQUIRE(layer && !is_stock(layer), "the layer is NULL, or a stock one");
    struct warren_project *project = warren_plugin_project(plugin);
    struct stepping *stepping = stepping_of(project);
    API_REQUIRE(stepping->job_engine->count < WARREN_MAX_LAYERS, "an engine has up to %d layers",
                WARREN_MAX_LAYERS);
    API_TRY(plugin_register(plugin, "layer", layer->options.name, (struct attachment){.data = layer}));
    prepend_layer(stepping->job_engine, layer);
    for (size_t i = 0; i < layer->options.address_count; i++)
        engine_add_stop(project->engine, layer->options.addresses[i]);
    project->engine->outer = &stepping->outer;
    return NULL;
}

bool warren_state_is_local(const struct warren_state *state) {
    if (!state) return false;
    const struct stepping *stepping = state->project->stepping;
    return state->state->breakpoints || state->state->options & ~(OPTIONS_OF_WORKERS | OPTION_LAZY_SOLVES) ||
           (stepping && stepping->user_engine);
}

/* ---- A step ---- */

static uint32_t ignored_options(const struct warren_engine *engine) {
    static const uint32_t options_of[WARREN_STOCK_LAYERS] = {
        [WARREN_LAYER_UNICORN] = OPTION_UNICORN,
        [WARREN_LAYER_SUPER_FASTPATH] = OPTION_SUPER_FASTPATH,
        [WARREN_LAYER_TRACK_ACTIONS] = OPTION_TRACK_MEMORY_ACTIONS | OPTION_TRACK_REGISTER_ACTIONS |
                                       OPTION_TRACK_TMP_ACTIONS | OPTION_TRACK_JMP_ACTIONS |
                                       OPTION_TRACK_OP_ACTIONS | OPTION_TRACK_CONSTRAINT_ACTIONS,
        [WARREN_LAYER_RESILIENCE] = OPTIONS_BYPASS,
    };
    uint32_t ignored = 0;
    for (unsigned layer = 0; engine && layer < WARREN_STOCK_LAYERS; layer++)
        if (!(engine->stock >> layer & 1)) ignored |= options_of[layer];
    return ignored;
}

uint32_t step_options(const struct warren_successors *step, const struct state *state) {
    return state->options ? state->options & ~ignored_options(step->engine) : 0;
}

void step_depart(struct warren_successors *step, const char *assumption) {
    step_own_state(step);
    state_assume(step->state->state, assumption);
    step->is_edited = true;
}

static struct warren_error *check_parameters(const struct warren_step_parameters *parameters,
                                             const struct warren_project *project) {
    API_REQUIRE(!parameters->engine || parameters->engine->project == project,
                "the engine is of another project");
    API_REQUIRE(parameters->whitelist || !parameters->whitelist_count, "the whitelist is NULL");
    API_REQUIRE(parameters->extra_stop_points || !parameters->extra_stop_point_count,
                "the stop points are NULL");
    API_REQUIRE(!parameters->insn_bytes == !parameters->insn_byte_count, "insn_bytes is NULL or empty");
    API_REQUIRE(parameters->opt_level <= MAX_OPT_LEVEL, "opt_level is 0, 1 or 2");
    API_REQUIRE(!parameters->has_force_addr || parameters->force_addr.space ||
                    parameters->force_addr.number <= bits_mask(warren_project_bits(project)),
                "force_addr is wider than a word");
    return NULL;
}

static struct warren_error *ask_user_layer(struct warren_successors *step, const struct warren_layer *layer,
                                           const struct warren_step_parameters *parameters) {
    struct warren_project *project = step->project;
    step_own_state(step);
    bool was_in_plugin = project->is_in_plugin;
    project->is_in_plugin = plugin_lookup(project, "layer", layer->options.name) == layer;
    if (project->is_in_plugin && !step->state->state->checkpoint && !project->driver->replay)
        step->state->state->checkpoint = checkpoint_new(state_copy(step->state->state));
    step->user_layer = layer;
    struct warren_error *error = layer->options.process_successors(layer->options.context, step, parameters);
    project->is_in_plugin = was_in_plugin;
    return error;
}

static struct warren_error *pass_on(struct warren_successors *step,
                                    const struct warren_step_parameters *parameters) {
    const struct warren_engine *engine = step->engine;
    while (step->next_layer < engine->count && !step->is_processed) {
        const struct warren_layer *layer = engine->layers[step->next_layer++];
        if (!layer->options.process_successors || !layer_is_asked(layer, step->state->state)) continue;
        if (!is_stock(layer)) return ask_user_layer(step, layer, parameters);
        API_TRY(layer->options.process_successors(NULL, step, parameters));
    }
    return NULL;
}

/* Tells the worker's engine of the step's stop points and options, for as long as the layers run. */
static struct warren_error *ask_layers(struct warren_successors *step,
                                       const struct warren_step_parameters *parameters) {
    API_TRY(state_need_model(step->state->state));
    struct engine *inner = step->project->engine;
    const uint64_t *stops = inner->extra_stops;
    size_t stop_count = inner->extra_stop_count;
    uint32_t ignored = inner->driver->ignored_options;
    g_autoptr(GArray) both = step->engine->stops->len ? g_array_copy(step->engine->stops) : NULL;
    if (both)
        g_array_append_vals(both, parameters->extra_stop_points,
                            (unsigned)parameters->extra_stop_point_count);
    inner->extra_stops = both ? (const uint64_t *)(void *)both->data : parameters->extra_stop_points;
    inner->extra_stop_count = both ? both->len : parameters->extra_stop_point_count;
    inner->driver->ignored_options = ignored_options(step->engine);
    struct warren_error *error = pass_on(step, parameters);
    inner->extra_stops = stops;
    inner->extra_stop_count = stop_count;
    inner->driver->ignored_options = ignored;
    return error;
}

struct warren_error *warren_process_successors(struct warren_successors *successors,
                                               const struct warren_step_parameters *parameters) {
    struct warren_step_parameters settings;
    API_REQUIRE(successors && successors->user_layer, "only a layer passes a step on");
    API_OPTIONS(settings, parameters);
    API_TRY(check_parameters(&settings, successors->project));
    const struct warren_layer *caller = g_steal_pointer(&successors->user_layer);
    size_t next_layer = successors->next_layer;
    struct warren_error *error = ask_layers(successors, &settings);
    successors->user_layer = caller;
    successors->next_layer = next_layer;
    return error;
}

static struct warren_error *inspect_step(struct warren_successors *step, enum warren_when when) {
    if (!is_inspected(step, step->state->state, WARREN_EVENT_ENGINE_PROCESS)) return NULL;
    step_own_state(step);
    struct warren_inspection event = {WARREN_EVENT_ENGINE_PROCESS, when,
                                      .attributes = {attribute_number(step, step->address.number)}};
    return inspect(step, step->state, &event);
}

static struct warren_error *process(struct warren_successors *step,
                                    const struct warren_step_parameters *parameters) {
    struct warren_address start = parameters->has_force_addr ? parameters->force_addr : step->address;
    if (parameters->thumb && !start.space) start.number |= step->project->driver->machine.arch->has_thumb;
    enum phase phase = step->state->state->phase;
    if (!warren_address_equal(start, step->address) ||
        (parameters->has_force_addr && phase != PHASE_RUNNING)) {
        step_depart(step, "a step from an address that the program had not come to");
        state_go_to(step->state->state, start);
        step->address = start;
    }
    API_TRY(inspect_step(step, WARREN_BEFORE));
    API_TRY(ask_layers(step, parameters));
    API_TRY(inspect_step(step, WARREN_AFTER));
    if (step->is_inline) successors_finish_inline(step);
    return NULL;
}

struct warren_error *warren_engine_process(struct warren_successors **successors,
                                           struct warren_engine *engine, struct warren_state *state,
                                           const struct warren_step_parameters *parameters) {
    struct warren_step_parameters settings;
    API_NOT_NULL(successors);
    API_NOT_NULL(engine);
    struct warren_project *project = engine->project;
    API_STATE_OF(project, state);
    API_OPTIONS(settings, parameters);
    settings.size = sizeof settings;
    settings.engine = engine;
    API_TRY(check_parameters(&settings, project));
    struct stepping *stepping = stepping_of(project);
    API_REQUIRE(!stepping->is_in_block, "a breakpoint within a block cannot step a state");
    API_REQUIRE(stepping->depth < MAX_DEPTH, "steps are nested more than %d deep", MAX_DEPTH);
    project_collect(project);

    struct warren_successors *step = successors_new(state);
    step->engine = warren_engine_ref(engine);
    step->is_inline = settings.is_inline;
    struct warren_state *outer_state = engine->state;
    engine->state = state;
    stepping->depth++;
    project->callbacks++;
    struct warren_error *error = process(step, &settings);
    project->callbacks--;
    stepping->depth--;
    engine->state = outer_state;
    step->user_layer = NULL;
    if (error)
        warren_successors_unref(step);
    else
        *successors = step;
    return error;
}

struct warren_error *warren_project_successors(struct warren_successors **successors,
                                               struct warren_project *project, struct warren_state *state,
                                               const struct warren_step_parameters *parameters) {
    struct warren_step_parameters settings;
    API_NOT_NULL(project);
    API_OPTIONS(settings, parameters);
    API_TRY(check_parameters(&settings, project));
    return warren_engine_process(successors,
                                 settings.engine ? settings.engine : warren_project_default_engine(project),
                                 state, parameters);
}
