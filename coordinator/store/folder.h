/* The files of a store beside LMDB's own, and the lock that keeps out a second coordinator.
 *
 * The *mark* makes a folder a store. It names the format, and says how far the data file has got, so that a
 * file that was cut or replaced by an older one is not taken for a shorter store. While a store is being made
 * the mark has another name, so that a kill at any moment leaves a store or something to start over in. */
#pragma once

#include "coordinator/store/store.h"

/* How far the data file has got. None of these ever falls. */
struct extent {
    uint64_t commits, last_page, data_size;
};

struct folder {
    char *path;
    int descriptor, mark;
    const char *draft; /* the mark's name, until it is published */
    struct extent extent;
};

/* Close it even on failure. */
bool folder_open(struct folder *folder, const char *path, enum store_mode mode, GError **error);
void folder_close(struct folder *folder);
/* Once LMDB has opened the folder. No other process may use its table of readers, so that needs no name. */
void folder_forget_readers(const struct folder *folder);
void folder_record(struct folder *folder, struct extent extent);
/* Gives the mark its name, if it lacks it. */
bool folder_publish(struct folder *folder, bool flush, GError **error);
void folder_delete(const struct folder *folder);
/* A scratch store is marked as one until it is kept, or opened as any other. */
void folder_set_scratch(const struct folder *folder, bool is_scratch);
void folder_delete_if_abandoned(const char *path);

/* LMDB needs room even to delete, so some is set aside and given up when the disk fills. Reserving fails
 * unless `margin` more bytes are free too. */
bool folder_reserve(const struct folder *folder, size_t margin);
void folder_release_reserve(const struct folder *folder);
