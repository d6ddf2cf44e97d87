#include "client/cli/http/page.h"

#include <glib.h>
#include <string.h>

#define PAGE_FILE(symbol, name, path, hash)                                               \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n" #symbol "_end:\n" \
            ".popsection # " hash);                                                       \
    __attribute__((visibility("hidden"))) extern const char(symbol)[], symbol##_end[];
#include "page_files.h"
#undef PAGE_FILE

static const char *type_of(const char *name) {
    if (g_str_has_suffix(name, ".js")) return "text/javascript; charset=utf-8";
    if (g_str_has_suffix(name, ".css")) return "text/css; charset=utf-8";
    if (g_str_has_suffix(name, ".svg")) return "image/svg+xml";
    return "text/html; charset=utf-8";
}

bool page_find(struct page_file *file, const char *path) {
    static const struct {
        const char *path, *start, *end;
    } files[] = {
#define PAGE_FILE(symbol, name, path, hash) {"/" name, symbol, symbol##_end},
#include "page_files.h"
    };
    if (g_str_equal(path, "/")) path = "/index.html";
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (!g_str_equal(files[i].path, path)) continue;
        *file = (struct page_file){type_of(path), files[i].start, files[i].end - files[i].start};
        return true;
    }
    return false;
}
