#include "worker/loader/host_file.h"

#include "worker/loader/format.h"

#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_MEBIBYTES = 1024 };

static bool refuse_unreadable(const char *path, GError **error) {
    return error_set(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
}

static bool map_file(struct host_file *file, int descriptor, const Pb__Board *board, const char *path,
                     GError **error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return refuse_unreadable(path, error);
    if (!file_is_regular(&status, path, error)) return false;
    uint8_t start[sizeof(Elf64_Ehdr)];
    ssize_t size = read(descriptor, start, sizeof start);
    if (size < 0) return refuse_unreadable(path, error);
    if (!format_check_start(start, size, board, path, error)) return false;
    if (status.st_size > (off_t)MAX_FILE_MEBIBYTES << 20)
        return error_set(error, ERROR_INPUT, "%s is larger than %d MiB", path, MAX_FILE_MEBIBYTES);
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(descriptor, false, NULL);
    if (!mapping) return refuse_unreadable(path, error);
    file->bytes = g_mapped_file_get_bytes(mapping);
    return true;
}

static bool open_for(struct host_file *file, const Pb__Board *board, const char *path, GError **error) {
    *file = (struct host_file){0};
    /* Merely opening a device or a pipe can have effects. */
    struct stat status;
    if (stat(path, &status) != 0) return refuse_unreadable(path, error);
    if (!file_is_regular(&status, path, error)) return false;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0) return refuse_unreadable(path, error);
    bool is_mapped = map_file(file, descriptor, board, path, error);
    close(descriptor);
    if (!is_mapped) return false;
    file->image =
        format_open(g_bytes_get_data(file->bytes, NULL), g_bytes_get_size(file->bytes), board, path, error);
    return file->image != NULL;
}

bool host_file_open(struct host_file *file, const char *path, GError **error) {
    return open_for(file, NULL, path, error);
}

void host_file_close(struct host_file *file) {
    image_free(file->image);
    g_bytes_unref(file->bytes);
    *file = (struct host_file){0};
}

Pb__JobFile *host_file_bundle(const struct host_file *file, const char *guest_path, struct blob_set *blobs,
                              struct arena *arena) {
    const struct blob *blob = blob_set_add(blobs, g_bytes_ref(file->bytes));
    Pb__JobFile *message = ARENA_NEW(arena, Pb__JobFile, 1);
    pb__job_file__init(message);
    message->path =
        (ProtobufCBinaryData){strlen(guest_path), arena_copy(arena, guest_path, strlen(guest_path))};
    message->blob = (ProtobufCBinaryData){BLOB_ID_SIZE, arena_copy(arena, &blob->id, BLOB_ID_SIZE)};
    return message;
}

static bool can_start(const struct image *image, const char *path, GError **error) {
    return image->is_library || image_segment_at(image, image->header.e_entry) ||
           error_set(error, ERROR_INPUT, "%s is a malformed ELF file: its entry point is outside it", path);
}

bool program_bundle(Pb__JobSpec *spec, const char *path, struct blob_set *blobs, struct arena *arena,
                    GError **error) {
    struct host_file file;
    open_for(&file, spec->board, path, error);
    bool is_sound = file.image && can_start(file.image, path, error);
    spec->is_library = is_sound && file.image->is_library;
    if (is_sound) spec->program = host_file_bundle(&file, path, blobs, arena);
    host_file_close(&file);
    return is_sound;
}
