/* INPUT: one piece of what a guest reads.
 *
 *   sym:N  sym:M..N  either followed by :CLASS or :[SET]     symbolic bytes
 *   text:TEXT  hex:DIGITS  file:PATH                         known bytes */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/job.pb-c.h"

enum {
    INPUT_SYMBOLIC_LIMIT = 1 << 20,
    INPUT_LITERAL_LIMIT = 16 << 20,
};

/* What all the pieces of one job add up to. A zeroed struct is a job with none. */
struct input_totals {
    size_t symbolic, literal;
    bool names_symbols; /* even if only as sym:0 */
};

/* Each result is allocated in `arena`, and is NULL on an error. */
Pb__InputPiece *input_parse(const char *text, struct input_totals *totals, struct arena *arena,
                            GError **error);
/* A guest's argument: literal unless it starts with `sym:`, and then a single size is only the longest. */
Pb__InputPiece *input_parse_argument(const char *text, struct input_totals *totals, struct arena *arena,
                                     GError **error);

/* A technique or a plugin: NAME[:KEY=VALUE,...] */
Pb__Technique *input_parse_named(const char *text, struct arena *arena, GError **error);

enum input_source { SOURCE_STDIN, SOURCE_ARGUMENT, SOURCE_FILE, SOURCE_VARIABLE, SOURCE_COUNT };

struct input_choice {
    enum input_source source;
    size_t index; /* among those of its source */
    const Pb__Input *input;
};

/* Picks the job's symbolic input that is called stdin, arg:N, file:PATH or env:NAME; or with NULL, its only
 * one. Errors name `option` as the way to choose. */
bool input_choose(struct input_choice *choice, const Pb__JobSpec *spec, const char *name, const char *option,
                  GError **error);
