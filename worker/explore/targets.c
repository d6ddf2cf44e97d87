#include "worker/explore/targets.h"

#include "worker/linux/layout.h"
#include "worker/linux/process.h"

enum { MAX_WHERE = 1 << 16, MAX_EXIT_CODE = 255 };

enum target_kind { TARGET_TEXT, TARGET_PLACE, TARGET_EXIT, TARGET_CRASH, TARGET_PLUGIN };

struct target {
    enum target_kind kind;
    enum match match;
    enum channel channel;
    const char *text;
    size_t size;
    uint64_t number;                   /* an address or an exit code */
    const struct formula *condition;   /* at a place; may be NULL */
    const struct predicate *predicate; /* named by `text`; NULL until it is bound */
};

struct targets {
    GArray *list; /* those that win a tie come first */
    bool watches_blocks;
    bool ignores_avoids;
};

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool parse_place(struct target *target, struct steering *steering, const char *text, GError **error) {
    const char *colon = strchrnul(text, ':');
    g_autofree char *place = g_strndup(text, (size_t)(colon - text));
    target->kind = TARGET_PLACE;
    if (!steering_resolve(&target->number, steering, place, error)) return false;
    if (*colon) target->condition = formula_parse(&steering->scope, colon + 1, error);
    return !*colon || target->condition;
}

static bool parse(struct target *target, struct steering *steering, const char *text, size_t size,
                  GError **error) {
    g_assert(text);
    if (size > MAX_WHERE) return error_set(error, ERROR_INPUT, "it may have at most %d bytes", MAX_WHERE);
    if (after(text, "stdout:") || after(text, "stderr:")) {
        target->kind = TARGET_TEXT;
        target->channel = after(text, "stdout:") ? CHANNEL_STDOUT : CHANNEL_STDERR;
        target->text = strchr(text, ':') + 1;
        target->size = size - (size_t)(target->text - text);
        return target->size || error_set(error, ERROR_INPUT, "the text is empty");
    }
    if (after(text, "exit:")) {
        target->kind = TARGET_EXIT;
        return g_ascii_string_to_unsigned(after(text, "exit:"), 10, 0, MAX_EXIT_CODE, &target->number,
                                          NULL) ||
               error_set(error, ERROR_INPUT, "an exit code is a number from 0 to %d", MAX_EXIT_CODE);
    }
    if (after(text, "plugin:")) {
        target->kind = TARGET_PLUGIN;
        target->text = after(text, "plugin:");
        return program_spec(steering->scope.program)->n_plugins ||
               error_set(error, ERROR_INPUT, "it needs --plugin");
    }
    target->kind = TARGET_CRASH;
    return strcmp(text, "crash") == 0 || parse_place(target, steering, text, error);
}

static bool add_all(struct targets *targets, struct steering *steering, enum match match,
                    const ProtobufCBinaryData *wheres, size_t count, GError **error) {
    for (size_t i = 0; i < count; i++) {
        struct target target = {.match = match};
        const char *text = arena_copy(&steering->scope.arena, wheres[i].data, wheres[i].len);
        if (!parse(&target, steering, text, wheres[i].len, error)) {
            g_autofree char *printable = g_strescape(text, "\"\\");
            g_prefix_error(error, "--%s %.80s: ", match == MATCH_FIND ? "find" : "avoid", printable);
            return false;
        }
        g_array_append_val(targets->list, target);
        /* Without symbols, nothing says whether the code there is ARM or Thumb. */
        if (target.kind != TARGET_PLACE || !program_arch(steering->scope.program)->has_thumb ||
            target.number & 2)
            continue;
        target.number ^= 1;
        g_array_append_val(targets->list, target);
    }
    return true;
}

struct targets *targets_new(const Pb__JobSpec *spec, struct steering *steering, GError **error) {
    struct targets *targets = g_new0(struct targets, 1);
    targets->list = g_array_new(false, false, sizeof(struct target));
    size_t early = spec->avoid_priority ? spec->n_avoid : 0;
    if (!add_all(targets, steering, MATCH_AVOID, spec->avoid, early, error) ||
        !add_all(targets, steering, MATCH_FIND, spec->find, spec->n_find, error) ||
        !add_all(targets, steering, MATCH_AVOID, spec->avoid, spec->n_avoid - early, error))
        targets_free(g_steal_pointer(&targets));
    return targets;
}

struct targets *targets_of_predicate(const struct predicate *predicate) {
    struct targets *targets = targets_new(&(Pb__JobSpec)PB__JOB_SPEC__INIT, NULL, NULL);
    struct target target = {TARGET_PLUGIN, MATCH_FIND, .predicate = predicate};
    g_array_append_val(targets->list, target);
    targets->watches_blocks = !predicate->address_count;
    return targets;
}

void targets_free(struct targets *targets) {
    if (!targets) return;
    g_array_unref(targets->list);
    g_free(targets);
}

void targets_list_stops(const struct targets *targets, GArray *stops) {
    for (unsigned i = 0; i < targets->list->len; i++) {
        const struct target *target = &g_array_index(targets->list, struct target, i);
        if (target->kind == TARGET_PLACE) g_array_append_val(stops, target->number);
    }
}

GArray *targets_places(const struct targets *targets, enum match match) {
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned i = 0; i < targets->list->len; i++) {
        const struct target *target = &g_array_index(targets->list, struct target, i);
        if (target->match != match) continue;
        if (target->kind != TARGET_PLACE && match == MATCH_FIND) return NULL;
        if (target->kind == TARGET_PLACE && (match == MATCH_FIND || !target->condition))
            g_array_append_val(places, target->number);
    }
    return g_steal_pointer(&places);
}

void targets_add_stops(const struct targets *targets, struct engine *engine) {
    g_autoptr(GArray) stops = g_array_new(false, false, sizeof(uint64_t));
    targets_list_stops(targets, stops);
    for (unsigned i = 0; i < stops->len; i++) engine_add_stop(engine, g_array_index(stops, uint64_t, i));
}

const char *targets_bind(struct targets *targets, struct engine *engine, predicate_finder *find,
                         void *context) {
    for (unsigned i = 0; i < targets->list->len; i++) {
        struct target *target = &g_array_index(targets->list, struct target, i);
        if (target->kind != TARGET_PLUGIN) continue;
        const struct predicate *predicate = target->predicate = find(context, target->text);
        if (!predicate) return target->text;
        for (size_t k = 0; k < predicate->address_count; k++)
            engine_add_stop(engine, predicate->addresses[k]);
        targets->watches_blocks |= !predicate->address_count;
    }
    return NULL;
}

bool targets_have_predicates(const struct targets *targets) {
    for (unsigned i = 0; i < targets->list->len; i++)
        if (g_array_index(targets->list, struct target, i).kind == TARGET_PLUGIN) return true;
    return false;
}

void targets_ignore_avoids(struct targets *targets, bool ignores) { targets->ignores_avoids = ignores; }

bool targets_watch_blocks(const struct targets *targets) { return targets->watches_blocks; }

static struct value ask_predicate(struct machine *machine, const struct predicate *predicate) {
    if (!predicate) machine_fail(machine, "the job's plugins are not loaded");
    bool applies = !predicate->address_count && driver_of(machine)->state->phase != PHASE_UNSTARTED;
    for (size_t i = 0; i < predicate->address_count && driver_of(machine)->state->phase == PHASE_RUNNING; i++)
        applies |= predicate->addresses[i] == machine->address;
    return applies ? predicate->test(machine, predicate) : value_of(0);
}

static struct output_text text_of(const struct target *target) {
    return (struct output_text){(const uint8_t *)target->text, target->size};
}

/* One step may print much, so a text to find counts only if no text to avoid has come before it. */
static struct value is_printed(struct machine *machine, const struct targets *targets,
                               const struct target *target) {
    const GArray *all = targets->list;
    struct output_text *texts = ARENA_NEW(&machine->scratch, struct output_text, all->len);
    size_t count = 0;
    texts[count++] = text_of(target);
    for (unsigned i = 0; target->match == MATCH_FIND && !targets->ignores_avoids && i < all->len; i++) {
        const struct target *other = &g_array_index(all, struct target, i);
        if (other->match == MATCH_AVOID && other->kind == TARGET_TEXT && other->channel == target->channel)
            texts[count++] = text_of(other);
    }
    return output_contains(machine, target->channel, texts, count);
}

static struct value is_reached(struct machine *machine, const struct targets *targets,
                               const struct target *target) {
    const struct state *state = driver_of(machine)->state;
    if (targets->ignores_avoids && target->match == MATCH_AVOID) return value_of(0);
    switch (target->kind) {
    case TARGET_TEXT: return is_printed(machine, targets, target);
    case TARGET_EXIT:
        return state->phase == PHASE_EXITED
                   ? value_eq(machine->pool, state->operand, value_of(target->number))
                   : value_of(0);
    case TARGET_CRASH: return value_of(state->phase == PHASE_KILLED);
    case TARGET_PLUGIN: return ask_predicate(machine, target->predicate);
    case TARGET_PLACE: break;
    }
    if (state->phase != PHASE_RUNNING || machine->address != layout_place(machine, target->number))
        return value_of(0);
    return target->condition ? formula_holds(machine, target->condition) : value_of(1);
}

struct check {
    const struct targets *targets;
    enum match match;
};

static enum match first_match(struct machine *machine, const struct targets *targets, bool of_texts) {
    for (unsigned i = 0; i < targets->list->len; i++) {
        const struct target *target = &g_array_index(targets->list, struct target, i);
        if ((target->kind == TARGET_TEXT) == of_texts &&
            machine_decide(machine, is_reached(machine, targets, target)))
            return target->match;
    }
    return MATCH_NONE;
}

/* Texts come first, since they were printed on the way here. */
static void check_all(struct machine *machine, void *context) {
    struct check *check = context;
    process_mirror_output(machine);
    if (output_has_news(machine)) {
        check->match = first_match(machine, check->targets, true);
        if (check->match) return;
        output_seen(machine);
    }
    check->match = first_match(machine, check->targets, false);
}

enum match targets_check(const struct targets *targets, struct engine *engine) {
    struct check check = {targets, MATCH_NONE};
    if (targets->list->len && engine->driver->state->phase != PHASE_FAILED)
        engine_ask(engine, check_all, &check);
    return check.match;
}
