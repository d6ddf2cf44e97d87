/* A program or a library on the submitting host. */
#pragma once

#include "proto/job.pb-c.h"
#include "worker/loader/image.h"

struct host_file {
    GBytes *bytes;
    struct image *image;
};

/* Never blocks, and reads little of a file that it refuses. Close it even if this fails. */
bool host_file_open(struct host_file *file, const char *path, GError **error);
void host_file_close(struct host_file *file);
/* Adds the file to `blobs`. The result is allocated in `arena`. */
Pb__JobFile *host_file_bundle(const struct host_file *file, const char *guest_path, struct blob_set *blobs,
                              struct arena *arena);
