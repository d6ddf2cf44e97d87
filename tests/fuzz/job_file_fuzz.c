#include "client/cli/job_file.h"

#include <assert.h>
#include <stdint.h>

static bool count_job(void *count, char *const *words, GError **error G_GNUC_UNUSED) {
    assert(words[0]);
    ++*(size_t *)count;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GBytes) contents = g_bytes_new_static(data, size);
    g_autoptr(GError) error = NULL;
    size_t count = 0;
    bool is_valid = job_file_each(contents, "jobs", count_job, &count, &error);
    assert(is_valid ? count > 0 && !error : error != NULL);
    return 0;
}
