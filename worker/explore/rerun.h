/* Runs a job's program again on the inputs of its finished paths, to learn what the store does not keep. */
#pragma once

#include "worker/explore/explorer.h"
#include "worker/loader/files.h"

/* What has run of one of the program's files. */
struct module_coverage {
    const struct program_file *file;
    uint64_t shift; /* from the file's own addresses to those in memory */
    GArray *blocks; /* struct covered_block; they may overlap */
};

struct covered_block {
    uint64_t address; /* the file's own */
    uint32_t size;
    uint64_t runs;
};

struct rerun;

/* Borrows the explorer, which must hold no states. */
struct rerun *rerun_new(struct explorer *explorer);
/* Accepts NULL. */
void rerun_free(struct rerun *rerun);

/* Runs one input to the program's end, or until it is far beyond the end of its path. */
void rerun_cover(struct rerun *rerun, const Pb__Summary *summary, const Pb__Outcome *outcome);
/* What those inputs have run, for each file of the program. It is borrowed. */
const struct module_coverage *rerun_coverage(struct rerun *rerun, size_t *count);

/* Owned SMT-LIB for a stored state. Without a record, it is the condition of the path that the input takes.
 */
char *rerun_smtlib(struct rerun *rerun, const Pb__Successor *stored, const Pb__Outcome *outcome,
                   GError **error);
