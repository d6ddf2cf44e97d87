/* The functions of <string.h> that measure, search and compare. */
#include "worker/libc/runtime.h"
#include "worker/libc/scan.h"

static void run_strlen(struct machine *machine) {
    call_return(machine, scan_string_length(machine, argument_pointer(machine, 0), NO_LIMIT));
}

static void run_strnlen(struct machine *machine) {
    call_return(machine,
                scan_string_length(machine, argument_pointer(machine, 0), argument_word(machine, 1)));
}

/* Returns the address of the first byte of `wanted` among the first `limit`. A string's terminator can be
 * found too. A search that fails gives NULL, or with `gives_end` where it stopped. */
static void find_first(struct machine *machine, enum source_kind kind, struct byte_set wanted,
                       struct value limit, bool gives_end) {
    struct source source;
    source_open(&source, machine, kind, argument_pointer(machine, 0));
    struct byte_set others = byte_set_invert(wanted);
    struct choice found = choice_new();
    for (uint64_t position = 0;; position++) {
        const uint8_t *bytes = NULL;
        while (position < value_low(limit)) {
            size_t count = source_concrete(&source, position, &bytes);
            size_t span = byte_set_span(&others, bytes, MIN(count, value_low(limit) - position));
            position += span;
            if (!span) break;
        }
        struct value here = value_of(source.address + position), missed = gives_end ? here : value_of(0);
        if (choice_add(machine, &found, opposite(machine, exceeds(machine, limit, position)), missed)) break;
        struct cell cell = source_cell(&source, position, found.open);
        if (choice_add(machine, &found, byte_set_has(machine, &wanted, cell.byte), here)) break;
        if (choice_add(machine, &found, opposite(machine, cell.present), missed)) break;
    }
    call_return(machine, choice_result(machine, &found));
}

static struct byte_set wanted_byte(struct machine *machine) {
    return byte_set_of_byte(machine, argument_byte(machine, 1));
}

static void run_strchr(struct machine *machine) {
    find_first(machine, SOURCE_STRING, wanted_byte(machine), NO_LIMIT, false);
}
static void run_strchrnul(struct machine *machine) {
    find_first(machine, SOURCE_STRING, wanted_byte(machine), NO_LIMIT, true);
}
static void run_memchr(struct machine *machine) {
    find_first(machine, SOURCE_MEMORY, wanted_byte(machine), argument_word(machine, 2), false);
}
static void run_rawmemchr(struct machine *machine) {
    find_first(machine, SOURCE_MEMORY, wanted_byte(machine), NO_LIMIT, false);
}
static void run_strpbrk(struct machine *machine) {
    find_first(machine, SOURCE_STRING, byte_set_of_string(machine, argument_pointer(machine, 1)), NO_LIMIT,
               false);
}

static void find_last(struct machine *machine, struct text text) {
    struct value wanted = argument_byte(machine, 1), found = value_of(0);
    uint64_t first = text.plain;
    while (first > 0 &&
           !value_is(value_eq(machine->pool, access_peek(machine, text.address + --first, 1), wanted), 1))
        continue;
    for (uint64_t i = first; i < text_capacity(&text); i++) {
        struct cell cell = i < text.plain ? (struct cell){access_peek(machine, text.address + i, 1), ALWAYS}
                                          : text.cells[i - text.plain];
        struct value matches = machine_simplify(machine, value_eq(machine->pool, cell.byte, wanted));
        found = choose(machine, both(machine, cell.present, matches), value_of(text.address + i), found);
    }
    call_return(machine, found);
}

static void run_strrchr(struct machine *machine) {
    find_last(machine, text_terminate(machine, scan_string(machine, argument_pointer(machine, 0), NO_LIMIT)));
}
static void run_memrchr(struct machine *machine) {
    find_last(machine, scan_memory(machine, argument_pointer(machine, 0), argument_word(machine, 2)));
}

static void span(struct machine *machine, bool is_complement) {
    struct source source;
    source_open(&source, machine, SOURCE_STRING, argument_pointer(machine, 0));
    struct byte_set set = byte_set_of_string(machine, argument_pointer(machine, 1));
    set.is_inverted = is_complement;
    call_return(machine, scan_end(&source, (struct scan){.limit = NO_LIMIT, .set = &set}));
}

static void run_strspn(struct machine *machine) { span(machine, false); }
static void run_strcspn(struct machine *machine) { span(machine, true); }

/* Whether the needle's cells match the haystack's from `position` on. */
static struct value matches_at(struct source *haystack, uint64_t position, const struct text *needle,
                               bool folds_case) {
    struct machine *machine = haystack->machine;
    struct value matches = ALWAYS;
    for (size_t i = 0; i < needle->count && !value_is(matches, 0); i++) {
        struct cell cell = source_cell(haystack, position + i, NEVER);
        if (folds_case) cell.byte = byte_to_lower(machine, cell.byte);
        struct value same =
            both(machine, cell.present, value_eq(machine->pool, cell.byte, needle->cells[i].byte));
        matches = both(machine, matches, either(machine, opposite(machine, needle->cells[i].present), same));
    }
    return matches;
}

static void find_text(struct source *haystack, struct text needle, bool folds_case) {
    struct machine *machine = haystack->machine;
    needle = text_in_cells(machine, needle);
    for (size_t i = 0; folds_case && i < needle.count; i++)
        needle.cells[i].byte = byte_to_lower(machine, needle.cells[i].byte);
    struct choice found = choice_new();
    for (uint64_t position = 0;; position++) {
        struct value matches = matches_at(haystack, position, &needle, folds_case);
        if (choice_add(machine, &found, matches, value_of(haystack->address + position))) break;
        struct cell cell = source_cell(haystack, position, found.open);
        if (choice_add(machine, &found, opposite(machine, cell.present), value_of(0))) break;
    }
    call_return(machine, choice_result(machine, &found));
}

static void find_string(struct machine *machine, bool folds_case) {
    struct source haystack;
    source_open(&haystack, machine, SOURCE_STRING, argument_pointer(machine, 0));
    find_text(&haystack, scan_string(machine, argument_pointer(machine, 1), NO_LIMIT), folds_case);
}

static void run_strstr(struct machine *machine) { find_string(machine, false); }
static void run_strcasestr(struct machine *machine) { find_string(machine, true); }

static void run_memmem(struct machine *machine) {
    struct source haystack;
    source_open(&haystack, machine, SOURCE_STREAM, argument_pointer(machine, 0));
    struct text bytes = scan_memory(machine, haystack.address, argument_word(machine, 1));
    haystack.size = bytes.length;
    haystack.capacity = text_capacity(&bytes);
    find_text(&haystack, scan_memory(machine, argument_pointer(machine, 2), argument_word(machine, 3)),
              false);
}

/* glibc gives the difference of the bytes, or on some processors only its sign is the same on every model and
 * at every alignment. The term is visibly never zero, so a test for zero reduces to `same`. */
static struct value order_of(struct machine *machine, unsigned function, struct value same, struct value a,
                             struct value b, bool folds_case) {
    struct expr_pool *pool = machine->pool;
    struct value is_less = value_ult(pool, a, b), gap = value_of(0); /* the distance, less one */
    if (is_windows(machine) ? folds_case : !(machine->arch->kernel->signs_only & function)) {
        gap = choose(machine, is_less, value_sub(pool, 8, b, a), value_sub(pool, 8, a, b));
        gap = value_sub(pool, 8, gap, value_of(1));
    }
    struct value order =
        choose(machine, is_less,
               value_concat(pool, value_of(0xffffff), 24, value_apply(pool, OP_NOT, 8, gap, gap), 8),
               value_add(pool, 32, gap, value_of(1)));
    return choose(machine, same, value_of(0), order);
}

static uint64_t pass_equal(struct source *a, struct source *b, uint64_t position, uint64_t limit) {
    while (position < limit) {
        const uint8_t *left = NULL, *right = NULL;
        size_t left_count = source_concrete(a, position, &left),
               right_count = source_concrete(b, position, &right);
        size_t count = MIN(MIN(left_count, right_count), limit - position), same = 0;
        if (memcmp(left, right, count) == 0) same = count;
        while (same < count && left[same] == right[same]) same++;
        position += same;
        if (!same) break;
    }
    return position;
}

static void compare(struct machine *machine, unsigned function, struct value limit, bool folds_case) {
    enum source_kind kind = function == LIBC_MEMCMP ? SOURCE_MEMORY : SOURCE_STRING;
    struct source a, b;
    source_open(&a, machine, kind, argument_pointer(machine, 0));
    source_open(&b, machine, kind, argument_pointer(machine, 1));
    struct choice pair = choice_new(); /* the first bytes that differ */
    struct value same = ALWAYS, counts = ALWAYS;
    bool may_end[2] = {false, false};
    uint64_t position = 0;
    for (;; position++) {
        position = pass_equal(&a, &b, position, value_low(limit));
        struct value is_inside = exceeds(machine, limit, position);
        if (choice_add(machine, &pair, opposite(machine, is_inside), value_of(0))) break;
        struct cell left = source_cell(&a, position, pair.open), right = source_cell(&b, position, pair.open);
        may_end[0] |= left.present.expr != NULL, may_end[1] |= right.present.expr != NULL;
        if (folds_case)
            left.byte = byte_to_lower(machine, left.byte), right.byte = byte_to_lower(machine, right.byte);
        struct value agree = machine_simplify(machine, value_eq(machine->pool, left.byte, right.byte));
        /* Where the bytes agree, either says whether both strings end, and a concrete one says it best. */
        struct value goes_on = left.present.expr || value_is(right.present, 0) ? right.present : left.present;
        same =
            both(machine, same, either(machine, opposite(machine, both(machine, counts, is_inside)), agree));
        counts = both(machine, counts, goes_on);
        struct value bytes = value_concat(machine->pool, left.byte, 8, right.byte, 8);
        if (choice_add(machine, &pair, opposite(machine, both(machine, agree, goes_on)), bytes)) break;
    }
    machine_matched(machine, position);
    /* A match with a known word fixes where a line ends, even if the program keeps the result for later. */
    if (may_end[0] != may_end[1] && summary_seeks_layout(machine) && machine_decide(machine, same)) {
        return_zero(machine);
        return;
    }
    struct value bytes = choice_result(machine, &pair);
    call_return_int(machine, order_of(machine, function, same, value_extract(machine->pool, bytes, 8, 8),
                                      value_extract(machine->pool, bytes, 0, 8), folds_case));
}

static void run_strcmp(struct machine *machine) { compare(machine, LIBC_STRCMP, NO_LIMIT, false); }
static void run_strcasecmp(struct machine *machine) { compare(machine, LIBC_OTHERS, NO_LIMIT, true); }
static void run_strncmp(struct machine *machine) {
    compare(machine, LIBC_OTHERS, argument_word(machine, 2), false);
}
static void run_strncasecmp(struct machine *machine) {
    compare(machine, LIBC_OTHERS, argument_word(machine, 2), true);
}
static void run_memcmp(struct machine *machine) {
    compare(machine, LIBC_MEMCMP, argument_word(machine, 2), false);
}

/* Where the run from `start` ends. It forks for each place, as the next call would on the pointer to the
 * rest, and takes the shortest first. */
static uint64_t pass_run(struct source *source, uint64_t start, const struct byte_set *set,
                         bool (*ends)(struct machine *, struct value)) {
    struct machine *machine = source->machine;
    for (uint64_t end = start;; end++) {
        struct cell cell = source_cell(source, end, ALWAYS);
        if (ends(machine,
                 opposite(machine, both(machine, cell.present, byte_set_has(machine, set, cell.byte)))))
            return end;
    }
}

/* Ends the token that begins at `start` with a zero. Returns where the rest begins, if there is one. */
static struct cell cut_token(struct source *source, uint64_t start, struct byte_set delimiters) {
    struct machine *machine = source->machine;
    struct byte_set others = byte_set_invert(delimiters);
    uint64_t end = pass_run(source, start, &others, machine_prefer);
    struct value has_rest = source_cell(source, end, ALWAYS).present;
    store_if(machine, has_rest, value_of(source->address + end), 1, value_of(0));
    return (struct cell){
        choose(machine, has_rest, value_of(source->address + end + 1), value_of(source->address + end)),
        has_rest};
}

/* Returns the next token of the string, or else of `rest`, and gives the new rest. */
static struct value next_token(struct machine *machine, uint64_t string, struct value rest) {
    struct source source;
    source_open(&source, machine, SOURCE_STRING, string ? string : summary_pointer(machine, rest));
    struct byte_set delimiters = byte_set_of_string(machine, argument_pointer(machine, 1));
    uint64_t start = pass_run(&source, 0, &delimiters, machine_favour);
    struct value is_token = source_cell(&source, start, ALWAYS).present;
    rest = cut_token(&source, start, delimiters).byte;
    call_return(machine, choose(machine, is_token, value_of(source.address + start), value_of(0)));
    return rest;
}

static void run_strtok(struct machine *machine) {
    struct value rest = access_peek(machine, PRIVATE_NEXT_TOKEN, 8);
    access_poke(machine, PRIVATE_NEXT_TOKEN, 8, next_token(machine, argument_pointer(machine, 0), rest));
}

static void run_strtok_r(struct machine *machine) {
    uint64_t string = argument_pointer(machine, 0), place = argument_pointer(machine, 2);
    struct value rest = string ? value_of(0) : access_load(machine, value_of(place), word_bytes(machine));
    store_word(machine, place, next_token(machine, string, rest));
}

static void run_strsep(struct machine *machine) {
    uint64_t place = argument_pointer(machine, 0);
    struct source source;
    source_open(&source, machine, SOURCE_STRING, load_pointer(machine, place));
    if (source.address) {
        struct cell rest = cut_token(&source, 0, byte_set_of_string(machine, argument_pointer(machine, 1)));
        store_word(machine, place, choose(machine, rest.present, rest.byte, value_of(0)));
    }
    call_return(machine, value_of(source.address));
}

const struct summary string_summaries[] = {
    {"strlen", run_strlen},         {"strnlen", run_strnlen},     {"strchr", run_strchr},
    {"index", run_strchr},          {"strchrnul", run_strchrnul}, {"memchr", run_memchr},
    {"rawmemchr", run_rawmemchr},   {"strpbrk", run_strpbrk},     {"strrchr", run_strrchr},
    {"rindex", run_strrchr},        {"memrchr", run_memrchr},     {"strspn", run_strspn},
    {"strcspn", run_strcspn},       {"strstr", run_strstr},       {"strcasestr", run_strcasestr},
    {"memmem", run_memmem},         {"strcmp", run_strcmp},       {"strcoll", run_strcmp},
    {"strcasecmp", run_strcasecmp}, {"strncmp", run_strncmp},     {"strncasecmp", run_strncasecmp},
    {"memcmp", run_memcmp},         {"bcmp", run_memcmp},         {"strtok", run_strtok},
    {"strtok_r", run_strtok_r},     {"strsep", run_strsep},       {0},
};
