/* What a job has come to, for people or as JSON. */
#pragma once

#include "client/lib/client.h"

#include <jansson.h>

struct report {
    struct client *client;
    const Pb__JobSpec *spec;
    const Pb__JobStatus *status; /* a detailed one */
    const char *program;         /* as the user named it; NULL to take the name from `spec` */
    const char *cutoff;          /* why the job was not followed to its end; NULL if it was */
    const char *note;            /* may be NULL */
    bool is_local;               /* it runs only as long as this command does */
    bool is_discarded;           /* nor is it kept afterwards */
    double seconds;              /* that a local run took; other jobs have their own clock */
};

bool report_print(const struct report *report, bool as_json, GError **error);
/* The result is owned. */
json_t *report_to_json(const struct report *report);
