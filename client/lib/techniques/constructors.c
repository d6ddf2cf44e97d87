/* Each constructor writes its options as the parameters of --technique, and adds what is not data. */
#include "client/lib/techniques/stock.h"

#include <inttypes.h>

#define REQUIRE_ITEMS(items, count) API_REQUIRE((items) || !(count), "%s is NULL", #items)
#define REQUIRE_GRAPH_OF(owner, cfg) \
    API_REQUIRE(!(cfg) || (cfg)->project == (owner), "the graph is of another project")

static void say_name(struct recipe *recipe, const char *key, const char *name) {
    if (name) recipe_say(recipe, "%s=%s", key, name);
}

static void say_count(struct recipe *recipe, const char *key, bool is_given, uint64_t count) {
    if (is_given) recipe_say(recipe, "%s=%" PRIu64, key, MIN(count, (uint64_t)INT64_MAX));
}

static void say_flag(struct recipe *recipe, const char *key, bool flag) {
    recipe_say(recipe, "%s=%s", key, flag ? "true" : "false");
}

static void say_number(struct recipe *recipe, const char *key, double number) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    say_name(recipe, key, g_ascii_dtostr(text, sizeof text, number));
}

static void say_addresses(struct recipe *recipe, const char *key, const char *prefix,
                          const uint64_t *addresses, size_t count) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) g_string_append_printf(text, "%s%" PRIx64 " ", prefix, addresses[i]);
    say_name(recipe, key, text->str);
}

static void say_graph(struct recipe *recipe, const char *key, const struct warren_cfg *cfg) {
    if (!cfg) return;
    g_autofree char *edges = cfg->graph->is_given ? cfg_format(cfg->graph) : NULL;
    say_name(recipe, key, edges);
    if (!edges) recipe->recovered = cfg->graph;
}

struct warren_error *warren_technique_dfs(struct warren_technique **technique, struct warren_project *project,
                                          const char *deferred_stash) {
    struct recipe recipe = {.name = "dfs"};
    say_name(&recipe, "deferred_stash", deferred_stash);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *warren_technique_unique_search(struct warren_technique **technique,
                                                    struct warren_project *project,
                                                    const struct warren_unique_search_options *options) {
    struct warren_unique_search_options own;
    API_OPTIONS(own, options);
    struct recipe recipe = {"unique-search",
                            .user = {own.context, own.release, .similarity = own.similarity_func},
                            .needs_lockstep = own.similarity_func};
    say_name(&recipe, "deferred_stash", own.deferred_stash);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *
warren_technique_stochastic_search(struct warren_technique **technique, struct warren_project *project,
                                   const struct warren_stochastic_search_options *options) {
    struct warren_stochastic_search_options own;
    API_OPTIONS(own, options);
    if (own.start_state) API_STATE_OF(project, own.start_state);
    struct recipe recipe = {"stochastic-search", .needs_lockstep = own.start_state};
    if (own.has_restart_prob) say_number(&recipe, "restart_prob", own.restart_prob);
    say_count(&recipe, "seed", own.has_seed, own.seed);
    struct stock *stock = NULL;
    API_TRY(recipe_make(technique, &stock, project, &recipe));
    if (own.start_state)
        state_list_take(&stock->kept, state_wrap(project, state_copy(own.start_state->state)));
    return NULL;
}

struct warren_error *warren_technique_director(struct warren_technique **technique,
                                               struct warren_project *project,
                                               const struct warren_director_options *options) {
    struct warren_director_options own;
    API_OPTIONS(own, options);
    REQUIRE_ITEMS(own.goals, own.goal_count);
    struct recipe recipe = {"director",
                            .user = {own.context, own.release, .goal_satisfied = own.goal_satisfied_callback},
                            .needs_lockstep = own.goal_satisfied_callback};
    g_autofree uint64_t *addresses = g_new(uint64_t, own.goal_count + 1);
    for (size_t i = 0; i < own.goal_count; i++) addresses[i] = own.goals[i].address;
    say_addresses(&recipe, "goals", "@", addresses, own.goal_count);
    say_count(&recipe, "peek_blocks", own.peek_blocks, own.peek_blocks);
    say_count(&recipe, "peek_functions", own.peek_functions, own.peek_functions);
    say_count(&recipe, "num_fallback_states", own.num_fallback_states, own.num_fallback_states);
    struct stock *stock = NULL;
    API_TRY(recipe_make(technique, &stock, project, &recipe));
    stock->goals = g_array_new(false, false, sizeof *own.goals);
    g_array_append_vals(stock->goals, own.goals, (unsigned)own.goal_count);
    return NULL;
}

struct warren_error *warren_director_add_goal(struct warren_technique *director,
                                              const struct warren_goal *goal) {
    struct stock *stock = stock_of(director, &rule_director);
    API_REQUIRE(stock, "the technique is no director");
    API_NOT_NULL(goal);

    if (stock->goals) g_array_append_vals(stock->goals, goal, 1);
    director_add_goal((struct director *)stock->rule, goal->address);
    if (!director->options.on_workers) return NULL;
    GString *text = g_string_new(director->options.on_workers);
    g_autofree char *longer = g_strdup_printf("goals=@%" PRIx64 " ", goal->address);
    g_string_replace(text, "goals=", longer, 1);
    g_free((char *)director->options.on_workers);
    director->options.on_workers = g_string_free(text, false);
    return NULL;
}

struct warren_error *warren_technique_length_limiter(struct warren_technique **technique,
                                                     struct warren_project *project, uint64_t max_length,
                                                     bool drop) {
    struct recipe recipe = {.name = "length-limiter"};
    say_count(&recipe, "max_length", true, max_length);
    say_flag(&recipe, "drop", drop);
    return recipe_make(technique, NULL, project, &recipe);
}

static struct recipe loop_recipe(const char *name, const struct warren_loop_seer_options *own) {
    struct recipe recipe = {name, .user = {own->context, own->release, .bound_reached = own->bound_reached},
                            .needs_lockstep = own->bound_reached};
    say_count(&recipe, "bound", own->has_bound, own->bound);
    say_name(&recipe, "discard_stash", own->discard_stash);
    return recipe;
}

struct warren_error *warren_technique_loop_seer(struct warren_technique **technique,
                                                struct warren_project *project,
                                                const struct warren_loop_seer_options *options) {
    struct warren_loop_seer_options own;
    API_OPTIONS(own, options);
    REQUIRE_ITEMS(own.functions, own.function_count);
    REQUIRE_ITEMS(own.loops, own.loop_count);
    REQUIRE_GRAPH_OF(project, own.cfg);
    struct recipe recipe = loop_recipe("loop-seer", &own);
    say_graph(&recipe, "cfg", own.cfg);
    say_addresses(&recipe, "functions", "@", own.functions, own.function_count);
    say_addresses(&recipe, "loops", "@", own.loops, own.loop_count);
    say_flag(&recipe, "use_header", own.use_header);
    say_flag(&recipe, "limit_concrete_loops", !own.spare_concrete_loops);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *warren_technique_local_loop_seer(struct warren_technique **technique,
                                                      struct warren_project *project,
                                                      const struct warren_loop_seer_options *options) {
    struct warren_loop_seer_options own;
    API_OPTIONS(own, options);
    API_REQUIRE(!own.cfg && !own.function_count && !own.loop_count && !own.use_header &&
                    !own.spare_concrete_loops,
                "it knows nothing of graphs and loops");
    struct recipe recipe = loop_recipe("local-loop-seer", &own);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *warren_loop_seer_trips(uint64_t *trips, struct warren_technique *loop_seer,
                                            struct warren_state *state, uint64_t header) {
    const struct stock *stock = stock_of(loop_seer, &rule_loop_seer);
    API_NOT_NULL(trips);
    API_REQUIRE(stock, "the technique is no loop seer");
    API_STATE_OF(stock->project, state);
    g_autoptr(warren_state) seen = state_wrap(stock->project, state_copy(state->state));
    rule_ask(stock->rule, seen, (struct ruling){0});
    *trips = loop_seer_trips((const struct loop_seer *)stock->rule, seen->state, header);
    return NULL;
}

struct warren_error *warren_technique_bucketizer(struct warren_technique **technique,
                                                 struct warren_project *project) {
    return warren_technique_by_name(technique, project, "bucketizer", NULL);
}

struct warren_error *warren_technique_timeout(struct warren_technique **technique,
                                              struct warren_project *project, double seconds) {
    struct recipe recipe = {.name = "timeout"};
    say_number(&recipe, "timeout", seconds);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *warren_technique_stub_stasher(struct warren_technique **technique,
                                                   struct warren_project *project) {
    return warren_technique_by_name(technique, project, "stub-stasher", NULL);
}

struct warren_error *warren_technique_oppologist(struct warren_technique **technique,
                                                 struct warren_project *project) {
    return warren_technique_by_name(technique, project, "oppologist", NULL);
}

struct warren_error *warren_technique_veritesting(struct warren_technique **technique,
                                                  struct warren_project *project,
                                                  const struct warren_veritesting_options *options) {
    struct warren_veritesting_options own;
    API_OPTIONS(own, options);
    REQUIRE_ITEMS(own.boundaries, own.boundary_count);
    struct recipe recipe = {"veritesting",
                            .user = {own.context, own.release, .terminator = own.terminator,
                                     .deviation_filter = own.deviation_filter},
                            .needs_lockstep = own.terminator || own.deviation_filter};
    say_addresses(&recipe, "boundaries", "@", own.boundaries, own.boundary_count);
    say_count(&recipe, "loop_unrolling_limit", own.has_loop_unrolling_limit, own.loop_unrolling_limit);
    say_flag(&recipe, "enable_function_inlining", own.enable_function_inlining);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *
warren_technique_manual_mergepoint(struct warren_technique **technique, struct warren_project *project,
                                   const struct warren_manual_mergepoint_options *options) {
    struct warren_manual_mergepoint_options own;
    API_OPTIONS(own, options);
    API_REQUIRE(own.address, "it needs an address");
    struct recipe recipe = {.name = "manual-mergepoint"};
    say_addresses(&recipe, "address", "@", &own.address, 1);
    say_count(&recipe, "wait_counter", own.wait_counter, own.wait_counter);
    say_flag(&recipe, "prune", !own.no_prune);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *warren_technique_tracer(struct warren_technique **technique,
                                             struct warren_project *project,
                                             const struct warren_tracer_options *options) {
    struct warren_tracer_options own;
    API_OPTIONS(own, options);
    REQUIRE_ITEMS(own.trace, own.trace_count);
    API_REQUIRE((unsigned)own.mode < TRACING_MODES, "there is no such mode");
    struct recipe recipe = {"tracer", .needs_lockstep = own.keep_predecessors};
    say_addresses(&recipe, "trace", "", own.trace, own.trace_count);
    say_addresses(&recipe, "crash_addr", "", &own.crash_addr, own.crash_addr != 0);
    say_name(&recipe, "mode", tracing_modes[own.mode]);
    say_flag(&recipe, "resiliency", own.resiliency);
    say_flag(&recipe, "copy_states", own.copy_states);
    say_flag(&recipe, "fast_forward_to_entry", !own.no_fast_forward_to_entry);
    say_flag(&recipe, "aslr", !own.no_aslr);
    say_flag(&recipe, "follow_unsat", own.follow_unsat);
    struct stock *stock = NULL;
    API_TRY(recipe_make(technique, &stock, project, &recipe));
    stock->keep_predecessors = own.keep_predecessors;
    return NULL;
}

struct warren_error *warren_tracer_predecessors(struct warren_state_list *states,
                                                struct warren_technique *tracer) {
    const struct stock *stock = stock_of(tracer, &rule_tracer);
    API_REQUIRE(stock, "the technique is no tracer");
    for (size_t i = 0; i < stock->kept.count; i++)
        API_TRY(warren_state_list_append(states, stock->kept.items[i]));
    return NULL;
}

struct warren_error *warren_technique_driller_core(struct warren_technique **technique,
                                                   struct warren_project *project, const uint64_t *trace,
                                                   size_t trace_count, const uint8_t *fuzz_bitmap,
                                                   size_t bitmap_size) {
    REQUIRE_ITEMS(trace, trace_count);
    REQUIRE_ITEMS(fuzz_bitmap, bitmap_size);
    struct recipe recipe = {.name = "driller-core"};
    g_autoptr(GString) digits = g_string_new(NULL);
    for (size_t i = 0; i < bitmap_size; i++) g_string_append_printf(digits, "%02x", fuzz_bitmap[i]);
    say_addresses(&recipe, "trace", "", trace, trace_count);
    say_name(&recipe, "fuzz_bitmap", digits->str);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *warren_technique_slicecutor(struct warren_technique **technique,
                                                 struct warren_project *project,
                                                 const struct warren_slicecutor_options *options) {
    struct warren_slicecutor_options own;
    API_OPTIONS(own, options);
    REQUIRE_ITEMS(own.blocks, own.block_count);
    REQUIRE_GRAPH_OF(project, own.annotated_cfg);
    struct recipe recipe = {"slicecutor", .needs_lockstep = own.block_count};
    say_graph(&recipe, "annotated_cfg", own.annotated_cfg);
    say_flag(&recipe, "force_taking_exit", own.force_taking_exit);
    say_flag(&recipe, "force_sat", own.force_sat);
    struct stock *stock = NULL;
    API_TRY(recipe_make(technique, &stock, project, &recipe));
    struct warren_slice_block *blocks = ARENA_NEW(&stock->arena, struct warren_slice_block, own.block_count);
    for (size_t i = 0; i < own.block_count; i++) {
        blocks[i] = own.blocks[i];
        if (blocks[i].whitelist)
            blocks[i].whitelist =
                arena_copy(&stock->arena, blocks[i].whitelist, blocks[i].whitelist_count * sizeof(int64_t));
    }
    stock->blocks = blocks;
    stock->block_count = own.block_count;
    return NULL;
}

struct warren_error *warren_technique_spiller(struct warren_technique **technique,
                                              struct warren_project *project,
                                              const struct warren_spiller_options *options) {
    struct warren_spiller_options own;
    API_OPTIONS(own, options);
    struct recipe recipe = {"spiller", .user = {own.context, own.release, .priority = own.priority_key},
                            .needs_lockstep = own.priority_key};
    say_name(&recipe, "src_stash", own.src_stash);
    say_name(&recipe, "staging_stash", own.staging_stash);
    say_count(&recipe, "min", own.max, own.min);
    say_count(&recipe, "max", own.max, own.max);
    say_count(&recipe, "staging_min", own.staging_max, own.staging_min);
    say_count(&recipe, "staging_max", own.staging_max, own.staging_max);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *warren_technique_memory_watcher(struct warren_technique **technique,
                                                     struct warren_project *project, uint64_t min_memory,
                                                     const char *memory_stash) {
    struct recipe recipe = {.name = "memory-watcher"};
    say_count(&recipe, "min_memory", min_memory, min_memory);
    say_name(&recipe, "memory_stash", memory_stash);
    return recipe_make(technique, NULL, project, &recipe);
}

struct warren_error *warren_technique_threading(struct warren_technique **technique,
                                                struct warren_project *project, unsigned threads) {
    struct recipe recipe = {.name = "threading"};
    say_count(&recipe, "threads", threads, threads);
    return recipe_make(technique, NULL, project, &recipe);
}
