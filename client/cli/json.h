/* What --json prints. Each to_json function returns an owned value. */
#pragma once

#include "client/lib/client.h"

#include <jansson.h>

/* All that is printed is ASCII, so that no text in it can drive a terminal. */
enum { JSON_STYLE = JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9) };

/* Bytes that are not UTF-8 become replacement characters. */
json_t *to_json_text(const char *text);
json_t *to_json_texts(char *const *texts, size_t count);
json_t *to_json_counters(Pb__Counter *const *counters, size_t count);
/* A job as `jobs` lists it. */
json_t *to_json_job(const Pb__JobStatus *status);
/* The same with the rest of a detailed status. */
json_t *to_json_summary(const Pb__JobStatus *status);
json_t *to_json_jobs(const Pb__Overview *overview);
/* What `status` prints when it is given no job. */
json_t *to_json_cluster(const Pb__Overview *overview);

/* A state as `stash list` has it; that with the keys of --inputs; and that as `state` prints it. */
json_t *to_json_state(const struct client_state *state);
json_t *to_json_state_with_input(const struct client_state *state);
json_t *to_json_described_state(const struct client_state *state, const char *description);

/* Prints one line, and consumes `value`. */
void print_json(json_t *value);
/* Likewise as owned text, without the line's end. */
char *format_json(json_t *value);
