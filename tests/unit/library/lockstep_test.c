/* Steps small programs round by round, and compares the stashes with angr's, which rounds.txt has. */
#include "tests/unit/library/rounds.h"

/* Returns the limit on rounds. */
static uint64_t configure(struct warren_manager *manager, char *const *words) {
    struct warren_explore_options explore = {.size = sizeof explore};
    struct warren_technique *technique = NULL;
    uint64_t places[2] = {0}, limit = 1000;
    for (; *words; words++) {
        bool is_find = g_str_has_prefix(*words, "find=");
        if (is_find || g_str_has_prefix(*words, "avoid=")) {
            places[is_find] = symbol(strchr(*words, '=') + 1);
            *(is_find ? &explore.find : &explore.avoid) =
                (struct warren_condition){&places[is_find], .address_count = 1};
        } else if (g_str_has_prefix(*words, "rounds=")) {
            limit = g_ascii_strtoull(strchr(*words, '=') + 1, NULL, 10);
        } else if (!g_str_equal(*words, "sorted") && !g_str_equal(*words, "save_unsat")) {
            g_auto(GStrv) parts = g_strsplit_set(*words, ":,", -1);
            OK(warren_technique_by_name(&technique, the.project, parts[0], (const char *const *)parts + 1));
            install(manager, technique);
        }
    }
    if (places[true]) {
        OK(warren_technique_explorer(&technique, &explore));
        install(manager, technique);
    }
    return limit;
}

/* Its rounds, a line each. */
static char *play(const char *title) {
    g_auto(GStrv) words = g_strsplit(title, " ", -1);
    struct warren_manager *manager =
        open_manager(words[0], OPTIONS(manager, .save_unsat = strstr(title, " save_unsat")));
    GString *rounds = g_string_new(NULL);
    for (uint64_t left = configure(manager, words + 1); left; left--) {
        size_t active = 0;
        bool is_complete = false;
        OK(warren_manager_count(&active, manager, NULL));
        OK(warren_manager_complete(&is_complete, manager));
        if (!active || is_complete) break;
        OK(warren_manager_step(manager, NULL));
        g_string_append_printf(rounds, "%s\n", places_in(manager, strstr(title, " sorted")));
    }
    return g_string_free(rounds, false);
}

static bool matches(char *const *lines) {
    g_autoptr(GString) theirs = g_string_new(NULL), ours = g_string_new(NULL);
    for (char *const *line = lines + 1; *line; line++) {
        if (**line == '!') g_string_append_printf(ours, "%s\n", *line + 2);
        if (g_ascii_isalpha(**line)) g_string_append_printf(theirs, "%s\n", *line);
    }
    assert_string_not_equal(ours->str, theirs->str);
    const char *expected = ours->len ? ours->str : theirs->str;
    g_autofree char *played = play(lines[0]);
    if (g_str_equal(played, expected)) return true;
    fprintf(stderr, "%s gives\n%sin place of\n%s", lines[0], played, expected);
    return false;
}

static void rounds_are_those_of_angr(void **unused G_GNUC_UNUSED) {
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(ROUNDS_FOLDER "rounds.txt", &text, NULL, NULL));
    g_auto(GStrv) cases = g_strsplit(text, "\n= ", -1);
    assert_true(g_strv_length(cases) > 10);
    unsigned failures = 0;
    for (char **each = cases + 1; *each; each++) {
        g_auto(GStrv) lines = g_strsplit(*each, "\n", -1);
        failures += !matches(lines);
    }
    assert_int_equal(failures, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test_teardown(rounds_are_those_of_angr, close_manager)};
    return cmocka_run_group_tests(tests, open_folder, remove_guest);
}
