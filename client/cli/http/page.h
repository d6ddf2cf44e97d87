/* The dashboard's files, which are part of the program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct page_file {
    const char *type, *data;
    size_t size;
};

/* `path` is a URL's. */
bool page_find(struct page_file *file, const char *path);
