#include "coordinator/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define MARK "warren-store"
#define MARK_OF_NEW_STORE MARK ".new"
#define MARK_OF_UNFINISHED_COPY MARK ".unfinished"
#define DATA "data.mdb"
#define READERS "lock.mdb"
#define RESERVE "reserve"
#define SCRATCH MARK ".scratch"
#define MAGIC "warren store\n"

enum { FORMAT_VERSION = 1, RESERVE_SIZE = 2 << 20, LOCK_ATTEMPTS = 100, LOCK_RETRY_MICROSECONDS = 5000 };

/* Numbers are little-endian. */
struct mark {
    char magic[16];
    uint64_t version, commits, last_page, data_size, checksum;
};

static uint64_t mark_checksum(const struct mark *mark) {
    return GUINT64_TO_LE(XXH3_64bits(mark, offsetof(struct mark, checksum)));
}

static bool system_error(const struct folder *folder, const char *verb, GError **error) {
    return error_set(error, ERROR_SYSTEM, "cannot %s the store %s: %s", verb, folder->path,
                     g_strerror(errno));
}

static bool damage(const struct folder *folder, const char *what, GError **error) {
    return error_set(error, ERROR_DAMAGED, "the store %s is damaged: %s", folder->path, what);
}

static bool read_mark(struct folder *folder, GError **error) {
    struct mark mark;
    if (pread(folder->mark, &mark, sizeof mark, 0) != sizeof mark ||
        memcmp(mark.magic, MAGIC, sizeof MAGIC) != 0 || mark.checksum != mark_checksum(&mark))
        return damage(folder, "its file " MARK " is not as it was written", error);
    if (GUINT64_FROM_LE(mark.version) != FORMAT_VERSION)
        return error_set(error, ERROR_INPUT,
                         "the store %s has format %" G_GUINT64_FORMAT ", but this program reads format %d",
                         folder->path, GUINT64_FROM_LE(mark.version), FORMAT_VERSION);
    folder->extent = (struct extent){GUINT64_FROM_LE(mark.commits), GUINT64_FROM_LE(mark.last_page),
                                     GUINT64_FROM_LE(mark.data_size)};

    struct stat data;
    if (fstatat(folder->descriptor, DATA, &data, 0) != 0) return damage(folder, DATA " is missing", error);
    return (uint64_t)data.st_size >= folder->extent.data_size ||
           damage(folder, DATA " has been cut short", error);
}

static bool is_empty(const char *path) {
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    if (!listing) return false;
    for (const char *name; (name = g_dir_read_name(listing));)
        if (strcmp(name, "lost+found") != 0) return false;
    return true;
}

static bool has_file(const struct folder *folder, const char *name) {
    return faccessat(folder->descriptor, name, F_OK, 0) == 0;
}

static bool begin_draft(struct folder *folder, enum store_mode mode, GError **error) {
    const char *draft = mode == STORE_CREATE ? MARK_OF_UNFINISHED_COPY : MARK_OF_NEW_STORE;
    bool was_begun = has_file(folder, draft) && !has_file(folder, MARK);
    if (mode == STORE_CREATE && !was_begun && !is_empty(folder->path))
        return error_set(error, ERROR_INPUT, "the folder %s is not empty", folder->path);
    if (mode != STORE_CREATE && has_file(folder, MARK_OF_UNFINISHED_COPY))
        return error_set(error, ERROR_INPUT, "%s is not a store: it is a backup that did not finish",
                         folder->path);
    if (mode == STORE_OPEN || !(was_begun || is_empty(folder->path)))
        return error_set(error, ERROR_INPUT, "%s is not a store: it has no file " MARK "%s", folder->path,
                         mode == STORE_OPEN ? "" : ", and is not empty");
    if (was_begun) unlinkat(folder->descriptor, DATA, 0);
    folder->draft = draft;
    folder->mark = openat(folder->descriptor, folder->draft, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    /* Takes the mark's room now, so that a full disk cannot refuse it later. */
    struct mark blank = {0};
    return (folder->mark >= 0 && write(folder->mark, &blank, sizeof blank) == sizeof blank) ||
           system_error(folder, "create", error);
}

/* A process that has just been killed keeps its lock until the kernel has taken it apart. */
static bool lock(const struct folder *folder, GError **error) {
    for (int attempt = 0; flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0; attempt++) {
        if (errno != EWOULDBLOCK) return system_error(folder, "lock", error);
        if (attempt == LOCK_ATTEMPTS)
            return error_set(error, ERROR_INPUT, "the store %s is in use by another process", folder->path);
        g_usleep(LOCK_RETRY_MICROSECONDS);
    }
    return true;
}

bool folder_open(struct folder *folder, const char *path, enum store_mode mode, GError **error) {
    *folder = (struct folder){.path = g_strdup(path), .descriptor = -1, .mark = -1};
    if (mode != STORE_OPEN && g_mkdir_with_parents(path, 0700) != 0 && errno != ENOTDIR && errno != EEXIST)
        return system_error(folder, "create", error);
    folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0 && errno == ENOTDIR)
        return error_set(error, ERROR_INPUT, "%s is not a store: it is not a folder", path);
    if (folder->descriptor < 0) return system_error(folder, "open", error);
    if (!lock(folder, error)) return false;
    if (mode == STORE_CREATE) return begin_draft(folder, mode, error);
    folder->mark = openat(folder->descriptor, MARK, O_RDWR | O_CLOEXEC);
    if (folder->mark >= 0) return read_mark(folder, error);
    return errno == ENOENT ? begin_draft(folder, mode, error) : system_error(folder, "open", error);
}

void folder_close(struct folder *folder) {
    if (folder->mark >= 0) close(folder->mark);
    if (folder->descriptor >= 0) close(folder->descriptor);
    g_free(folder->path);
}

void folder_forget_readers(const struct folder *folder) { unlinkat(folder->descriptor, READERS, 0); }

void folder_record(struct folder *folder, struct extent extent) {
    struct mark mark = {MAGIC,
                        GUINT64_TO_LE(FORMAT_VERSION),
                        GUINT64_TO_LE(extent.commits),
                        GUINT64_TO_LE(extent.last_page),
                        GUINT64_TO_LE(extent.data_size),
                        0};
    mark.checksum = mark_checksum(&mark);
    /* A mark that lags behind the data is sound, so this needs no flush, and may even fail. */
    if (pwrite(folder->mark, &mark, sizeof mark, 0) == sizeof mark) folder->extent = extent;
}

static bool flush_parent(const struct folder *folder) {
    int parent = openat(folder->descriptor, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0) return true; /* one that cannot be read is no parent that we have just written to */
    bool flushed = fsync(parent) == 0;
    close(parent);
    return flushed;
}

bool folder_publish(struct folder *folder, bool flush, GError **error) {
    if ((flush && fsync(folder->mark) != 0) ||
        (folder->draft && renameat(folder->descriptor, folder->draft, folder->descriptor, MARK) != 0) ||
        (flush && (fsync(folder->descriptor) != 0 || !flush_parent(folder))))
        return system_error(folder, "write", error);
    folder->draft = NULL;
    return true;
}

void folder_delete(const struct folder *folder) {
    const char *const names[] = {DATA,   READERS, RESERVE, MARK, MARK_OF_NEW_STORE, MARK_OF_UNFINISHED_COPY,
                                 SCRATCH};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) unlinkat(folder->descriptor, names[i], 0);
    rmdir(folder->path);
}

void folder_set_scratch(const struct folder *folder, bool is_scratch) {
    if (is_scratch)
        mknodat(folder->descriptor, SCRATCH, S_IFREG | 0600, 0);
    else
        unlinkat(folder->descriptor, SCRATCH, 0);
}

void folder_delete_if_abandoned(const char *path) {
    struct folder folder = {g_strdup(path), open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                            .mark = -1};
    struct stat status;
    if (folder.descriptor >= 0 && fstat(folder.descriptor, &status) == 0 && status.st_uid == geteuid() &&
        flock(folder.descriptor, LOCK_EX | LOCK_NB) == 0 && has_file(&folder, SCRATCH))
        folder_delete(&folder);
    folder_close(&folder);
}

bool folder_reserve(const struct folder *folder, size_t margin) {
    int reserve = openat(folder->descriptor, RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (reserve < 0) return false;
    bool reserved = posix_fallocate(reserve, 0, (off_t)(RESERVE_SIZE + margin)) == 0 &&
                    ftruncate(reserve, RESERVE_SIZE) == 0;
    close(reserve);
    if (!reserved) folder_release_reserve(folder);
    return reserved;
}

void folder_release_reserve(const struct folder *folder) { unlinkat(folder->descriptor, RESERVE, 0); }
