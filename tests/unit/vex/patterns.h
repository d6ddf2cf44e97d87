/* Random instructions, from a file of bit patterns. Each line is one of these, or a comment after `#`:
 *
 *   r = 0 1 2 31            a field: a run of that letter stands for one of these numbers, each time anew
 *   [name]                  starts a section; one whose name begins with `-` is only for other lines to use
 *   x0 11010 rrrrr <name>   one or more instructions, highest bit first: `x` is any bit, and `<name>` is a
 *                           line of that section
 *   ? 0101 xxxx             the same, for instructions of which Warren may say that it does not run them */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct patterns;

/* Bits are stored in units of `unit` bytes. Aborts on a bad file. */
struct patterns *patterns_read(const char *path, unsigned unit, bool big_endian);
void patterns_free(struct patterns *patterns);
/* Appends a random line of the section, or with NULL of any. Returns whether Warren must run it. */
bool patterns_generate(const struct patterns *patterns, const char *section, GRand *random, GByteArray *code);
