/* Inputs that the user has given to one state, in place of the job's. A copy of them stays in private memory,
 * so that any worker can report them. */
#pragma once

#include "worker/linux/process.h"

enum given_kind { GIVEN_STDIN, GIVEN_ARGUMENTS, GIVEN_FILES, GIVEN_ENVIRONMENT, GIVEN_KINDS };
enum { GIVEN_MAX_COUNT = 4096, GIVEN_MAX_BYTES = 16 << 20 };

struct given_input {
    const char *name; /* empty if its kind has none */
    const struct value *bytes;
    size_t size;
};

/* The job's inputs stay where `inputs` is NULL. */
struct given_list {
    const struct given_input *inputs;
    size_t count;
};

/* As process_start. */
void given_start(struct machine *machine, const struct given_list lists[GIVEN_KINDS]);
/* Makes a file, in place of any at that path. */
void given_install(struct machine *machine, const struct given_input *file);
/* After process_report_inputs: puts what was given in place of what it replaced. */
void given_report(Pb__Outcome *outcome, struct machine *machine, struct arena *arena);
/* The bytes at an address under the model, allocated in `arena` and followed by a zero. */
ProtobufCBinaryData given_evaluate(struct machine *machine, uint64_t address, size_t size,
                                   struct arena *arena);
