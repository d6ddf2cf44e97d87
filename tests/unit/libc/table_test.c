/* docs/summaries.md names every summary and nothing else. The end-to-end tests check that each name there is
 * compared with glibc. */
#include "worker/libc/summary.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void the_manual_lists_exactly_the_summaries(void **state) {
    (void)state;
    g_autofree char *manual = NULL;
    assert_true(g_file_get_contents(SUMMARIES_PAGE, &manual, NULL, NULL));
    g_auto(GStrv) parts = g_strsplit(strstr(manual, "|---"), "`", -1);
    size_t listed = 0, rows = 0;
    for (; parts[2 * listed + 1]; listed++)
        if (!libc_summary(parts[2 * listed + 1]))
            fail_msg("there is no summary of %s", parts[2 * listed + 1]);

    const struct summary *const tables[] = {
#define X(name) name##_summaries,
        SUMMARY_TABLES(X)
#undef X
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct summary *row = tables[i]; row->name; row++, rows++) {
            assert_ptr_equal(libc_summary(row->name), row);
            if (!g_strv_contains((const char *const *)parts, row->name))
                fail_msg("%s is not listed", row->name);
        }
    }
    assert_int_equal(listed, rows);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_manual_lists_exactly_the_summaries)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
