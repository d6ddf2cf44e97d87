/* A library lacks two of the headers that a real loader needs of a program: the one that says where the
 * headers are, and the one that names the loader. It gets a copy of its headers with both. */
#pragma once

#include "worker/loader/program.h"

/* The room that the copy needs, however it is aligned. */
uint64_t library_headers_size(const struct program *program);
/* Returns the address of the first header, at or a little above `room`. */
uint64_t library_headers_write(struct machine *machine, uint64_t room, uint64_t *count);
