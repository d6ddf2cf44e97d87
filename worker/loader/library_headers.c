#include "worker/loader/library_headers.h"

#include "worker/loader/files.h"

#include <string.h>

enum { ADDED_HEADERS = 2 };

static const char *loader_of(const struct program *program) {
    return program->file_count > FILE_LOADER ? program->files[FILE_LOADER].path : "";
}

uint64_t library_headers_size(const struct program *program) {
    const GElf_Ehdr *header = &program->files[FILE_EXECUTABLE].image->header;
    return sizeof(uint64_t) + (uint64_t)(ADDED_HEADERS + header->e_phnum) * header->e_phentsize +
           strlen(loader_of(program)) + 1;
}

/* `place` is an address in memory. In both classes a header starts with its type, and its address is the
 * third word. */
static void write_header(struct machine *machine, uint64_t at, uint32_t type, uint64_t place) {
    unsigned word = machine->arch->word_size;
    access_poke(machine, at, sizeof type, value_of(type));
    access_poke(machine, at + UINT64_C(2) * word, word,
                value_of((place - machine->program->shift) & bits_mask(word * 8)));
}

uint64_t library_headers_write(struct machine *machine, uint64_t room, uint64_t *count) {
    const struct image *image = machine->program->files[FILE_EXECUTABLE].image;
    const char *loader = loader_of(machine->program);
    uint64_t first = room + -room % sizeof(uint64_t), size = image->header.e_phentsize;
    *count = ADDED_HEADERS + image->header.e_phnum;
    write_header(machine, first, PT_PHDR, first);
    write_header(machine, first + size, PT_INTERP, first + *count * size);
    access_write(machine, first + ADDED_HEADERS * size, image->data + image->header.e_phoff,
                 image->header.e_phnum * size);
    /* One of its own would say that the headers are in the file. */
    for (uint64_t at = first + ADDED_HEADERS * size; at < first + *count * size; at += size)
        if (value_is(access_peek(machine, at, sizeof(uint32_t)), PT_PHDR))
            write_header(machine, at, PT_PHDR, first);
    access_write(machine, first + *count * size, loader, strlen(loader) + 1);
    return first;
}
