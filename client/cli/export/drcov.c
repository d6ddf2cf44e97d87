#include "client/cli/export/coverage.h"

#include <inttypes.h>

struct drcov_block {
    uint32_t offset; /* from its module's base */
    uint16_t size, module;
};

void drcov_append(GString *out, const struct module_coverage *modules, size_t count) {
    g_autoptr(GString) table = g_string_new(NULL), blocks = g_string_new(NULL);
    uint16_t listed = 0;
    for (const struct module_coverage *module = modules; module < modules + count; module++) {
        const struct image *image = module->file->image;
        if (!module->blocks->len && module != modules) continue;
        /* Readers split a line at its commas. */
        g_autofree char *path = g_strdup(module->file->path);
        for (char *next = path; *next; next++)
            if (g_ascii_iscntrl(*next) || *next == ',') *next = '_';
        g_string_append_printf(table, "%3u, 0x%016" PRIx64 ", 0x%016" PRIx64 ", 0x%016" PRIx64 ", %s\n",
                               listed, image->low + module->shift, image->high + module->shift,
                               image->header.e_entry + module->shift, path);
        for (unsigned i = 0; i < module->blocks->len; i++) {
            const struct covered_block *block = &g_array_index(module->blocks, struct covered_block, i);
            struct drcov_block entry = {GUINT32_TO_LE((uint32_t)(block->address - image->low)),
                                        GUINT16_TO_LE((uint16_t)block->size), GUINT16_TO_LE(listed)};
            g_string_append_len(blocks, (const char *)&entry, sizeof entry);
        }
        listed++;
    }
    g_string_append_printf(out,
                           "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\nModule Table: version 2, count %u\n"
                           "Columns: id, base, end, entry, path\n%sBB Table: %zu bbs\n",
                           listed, table->str, blocks->len / sizeof(struct drcov_block));
    g_string_append_len(out, blocks->str, (gssize)blocks->len);
}
