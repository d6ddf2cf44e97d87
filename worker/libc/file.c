/* Opening, closing, positioning and setting up streams. */
#include "worker/arch/linux.h"
#include "worker/libc/runtime.h"
#include "worker/libc/stream.h"
#include "worker/libc/text_mode.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

enum { CREATION_MODE = 0666, MODE_LENGTH = 7 };

struct mode {
    struct stream settings;
    uint32_t flags; /* of open */
    bool is_text;
};

/* False, with errno set, if the mode is not valid. */
static bool read_mode(struct machine *machine, unsigned argument, struct mode *mode) {
    const struct linux_open_flags *flags = &machine->arch->kernel->open_flags;
    const char *text = summary_string(machine, argument_pointer(machine, argument));
    if (!*text || !strchr("rwa", *text)) {
        errno_set(machine, EINVAL);
        return false;
    }
    if (strchr(text, ',')) summary_decline(machine, "a stream with a character set");
    size_t length = strnlen(text, MODE_LENGTH);
    bool updates = memchr(text, '+', length);
    mode->settings = (struct stream){.block = STREAM_BLOCK,
                                     .can_read = updates || *text == 'r',
                                     .can_write = updates || *text != 'r',
                                     .appends = *text == 'a'};
    mode->is_text =
        is_windows(machine) && !strchr(text, 'b') &&
        (strchr(text, 't') || load_pointer(machine, globals_view(machine)->file_mode) != MODE_BINARY);
    if (mode->is_text && updates) summary_decline(machine, "a text stream that both reads and writes");
    mode->flags = updates ? O_RDWR : *text == 'r' ? O_RDONLY : O_WRONLY;
    if (*text != 'r') mode->flags |= flags->create | (*text == 'a' ? flags->append : flags->truncate);
    if (memchr(text, 'x', length)) mode->flags |= flags->exclusive;
    if (memchr(text, 'e', length)) mode->flags |= flags->close_on_exec;
    return true;
}

static struct value seek_descriptor(struct machine *machine, int descriptor, struct value offset,
                                    int whence) {
    return KERNEL_CALL(machine, KERNEL_LSEEK, value_of(descriptor), offset, value_of(whence));
}

static bool open_path(struct machine *machine, struct mode *mode) {
    if (!read_mode(machine, 1, mode)) return false;
    struct value result = KERNEL_CALL(machine, KERNEL_OPEN, call_argument(machine, 0), value_of(mode->flags),
                                      value_of(CREATION_MODE));
    if (kernel_error(result)) {
        errno_set(machine, kernel_error(result));
        return false;
    }
    mode->settings.descriptor = (int)machine_concretize(machine, result);
    if (is_windows(machine)) text_mode_set(machine, mode->settings.descriptor, mode->is_text);
    if (mode->settings.appends && !mode->settings.can_read)
        seek_descriptor(machine, mode->settings.descriptor, value_of(0), SEEK_END);
    return true;
}

static void run_fopen(struct machine *machine) {
    struct mode mode;
    bool is_open = open_path(machine, &mode);
    call_return(machine, value_of(is_open ? stream_open(machine, stream_unused(machine), mode.settings) : 0));
}

static int adopt(struct machine *machine, struct mode *mode, int descriptor) {
    uint32_t append = machine->arch->kernel->open_flags.append;
    struct value flags = KERNEL_CALL(machine, KERNEL_FCNTL, value_of(descriptor), value_of(F_GETFL));
    if (kernel_error(flags)) return kernel_error(flags);
    uint64_t access = flags.bits & O_ACCMODE;
    if ((access == O_RDONLY && mode->settings.can_write) || (access == O_WRONLY && mode->settings.can_read))
        return EINVAL;
    if (mode->settings.appends && !(flags.bits & append)) {
        KERNEL_CALL(machine, KERNEL_FCNTL, value_of(descriptor), value_of(F_SETFL),
                    value_of(flags.bits | append));
        if (!mode->settings.can_read) seek_descriptor(machine, descriptor, value_of(0), SEEK_END);
    }
    mode->settings.descriptor = descriptor;
    return 0;
}

static void run_fdopen(struct machine *machine) {
    struct mode mode;
    int error = read_mode(machine, 1, &mode) ? adopt(machine, &mode, argument_number(machine, 0)) : EINVAL;
    if (error) errno_set(machine, error);
    call_return(machine, value_of(error ? 0 : stream_open(machine, stream_unused(machine), mode.settings)));
}

/* As fflush of one stream: input that was read ahead from a pipe stays. */
static bool synchronise(struct machine *machine, unsigned stream) {
    int error = stream_give_back(machine, stream);
    if (error) errno_set_if(machine, exceeds(machine, stream_unread(machine, stream), 0), error);
    return stream_flush(machine, stream) && (!error || error == ESPIPE);
}

static bool close_stream(struct machine *machine, unsigned stream) {
    bool is_flushed = stream_flush(machine, stream);
    int descriptor = stream_view(machine, stream)->descriptor;
    int error = kernel_error(KERNEL_CALL(machine, KERNEL_CLOSE, value_of((uint32_t)descriptor)));
    if (error) errno_set(machine, error);
    *stream_edit(machine, stream) = (struct stream){.descriptor = -1, .block = 1};
    return is_flushed && !error;
}

static void return_status(struct machine *machine, bool succeeds) {
    call_return_int(machine, succeeds ? value_of(0) : INT_MINUS_ONE);
}

static void run_fclose(struct machine *machine) {
    return_status(machine, close_stream(machine, stream_argument(machine, 0)));
}

static void run_freopen(struct machine *machine) {
    unsigned stream = stream_argument(machine, 2);
    if (!argument_pointer(machine, 0)) summary_decline(machine, "freopen with no path");
    synchronise(machine, stream);
    struct mode mode;
    if (!open_path(machine, &mode)) {
        close_stream(machine, stream);
        return_zero(machine);
        return;
    }
    int kept = stream_view(machine, stream)->descriptor;
    if (kept >= 0 && kept != mode.settings.descriptor) {
        KERNEL_CALL(machine, KERNEL_DUP2, value_of(mode.settings.descriptor), value_of(kept));
        KERNEL_CALL(machine, KERNEL_CLOSE, value_of(mode.settings.descriptor));
        mode.settings.descriptor = kept;
    }
    call_return(machine, value_of(stream_open(machine, stream, mode.settings)));
}

static void run_fflush(struct machine *machine) {
    runtime_require(machine);
    return_status(machine, argument_pointer(machine, 0) ? synchronise(machine, stream_argument(machine, 0))
                                                        : stream_flush_all(machine));
}

static bool seek(struct machine *machine, unsigned stream, struct value offset, int whence) {
    if (!stream_flush(machine, stream)) return false;
    if (whence == SEEK_CUR)
        offset = value_sub(machine->pool, word_bits(machine), offset, stream_unread(machine, stream));
    int error = whence < SEEK_SET || whence > SEEK_END
                    ? EINVAL
                    : kernel_error(
                          seek_descriptor(machine, stream_view(machine, stream)->descriptor, offset, whence));
    if (error) {
        errno_set(machine, error);
        return false;
    }
    struct stream *settings = stream_edit(machine, stream);
    settings->is_reading = false;
    settings->held = 0;
    stream_set_flags(machine, stream, NEVER, settings->has_error);
    return true;
}

static void run_fseek(struct machine *machine) {
    return_status(machine, seek(machine, stream_argument(machine, 0), argument_word(machine, 1),
                                argument_number(machine, 2)));
}

static void run_fseeko64(struct machine *machine) {
    struct value offset = argument_offset(machine, 1);
    return_status(machine, seek(machine, stream_argument(machine, 0), offset,
                                argument_number(machine, argument_after_wide(machine, 1))));
}

static void run_rewind(struct machine *machine) {
    unsigned stream = stream_argument(machine, 0);
    seek(machine, stream, value_of(0), SEEK_SET);
    stream_set_flags(machine, stream, NEVER, false);
    return_zero(machine);
}

static struct value tell(struct machine *machine) {
    unsigned stream = stream_argument(machine, 0);
    struct value pending = stream_pending(machine, stream);
    struct stream settings = *stream_view(machine, stream);
    bool is_appending = settings.appends && machine_decide(machine, exceeds(machine, pending, 0));
    struct value position =
        seek_descriptor(machine, settings.descriptor, value_of(0), is_appending ? SEEK_END : SEEK_CUR);
    if (!kernel_error(position))
        return value_sub(machine->pool, 64, plus(machine, position, pending), stream_unread(machine, stream));
    errno_set(machine, kernel_error(position));
    return MINUS_ONE;
}

static void run_ftell(struct machine *machine) { call_return(machine, tell(machine)); }
static void run_ftello64(struct machine *machine) { return_wide(machine, tell(machine)); }

static void run_feof(struct machine *machine) {
    call_return(machine, stream_get(machine, stream_argument(machine, 0), FIELD_AT_END));
}

static void run_ferror(struct machine *machine) {
    call_return(machine, value_of(stream_view(machine, stream_argument(machine, 0))->has_error));
}

static void run_clearerr(struct machine *machine) {
    stream_set_flags(machine, stream_argument(machine, 0), NEVER, false);
    return_zero(machine);
}

static void run_fileno(struct machine *machine) {
    int descriptor = stream_view(machine, stream_argument(machine, 0))->descriptor;
    return_system(machine, value_of((uint64_t)(int64_t)(descriptor < 0 ? -EBADF : descriptor)));
}

/* The guest's own buffer gives the size, and is left untouched. */
static void set_buffering(struct machine *machine, int mode, bool has_buffer, uint64_t size) {
    unsigned stream = stream_argument(machine, 0);
    if (mode != _IOFBF && mode != _IOLBF && mode != _IONBF) {
        return_status(machine, false);
        return;
    }
    if (mode == _IONBF || has_buffer) synchronise(machine, stream);
    struct stream *settings = stream_edit(machine, stream);
    settings->flushes_lines = mode == _IOLBF;
    if (mode == _IONBF)
        settings->block = 1;
    else if (has_buffer)
        settings->block = CLAMP(size, 1, INT32_MAX);
    else if (settings->block == 1)
        settings->block = STREAM_BLOCK;
    return_status(machine, true);
}

static void run_setvbuf(struct machine *machine) {
    bool has_buffer = argument_pointer(machine, 1);
    set_buffering(machine, argument_number(machine, 2), has_buffer,
                  has_buffer ? machine_concretize(machine, argument_word(machine, 3)) : 0);
}

static void run_setbuf(struct machine *machine) {
    bool has_buffer = argument_pointer(machine, 1);
    set_buffering(machine, has_buffer ? _IOFBF : _IONBF, has_buffer, BUFSIZ);
}

static void run_setlinebuf(struct machine *machine) { set_buffering(machine, _IOLBF, false, 0); }

static void run_remove(struct machine *machine) {
    struct value result = KERNEL_CALL(machine, KERNEL_UNLINK, call_argument(machine, 0));
    if (kernel_error(result) == EISDIR)
        result = KERNEL_CALL(machine, KERNEL_RMDIR, call_argument(machine, 0));
    return_system(machine, result);
}

const struct summary file_summaries[] = {
    {"fopen", run_fopen},
    {"fopen64", run_fopen},
    {"fdopen", run_fdopen},
    {"freopen", run_freopen},
    {"freopen64", run_freopen},
    {"fclose", run_fclose},
    {"fflush", run_fflush},
    {"fflush_unlocked", run_fflush},
    {"fseek", run_fseek},
    {"fseeko", run_fseek},
    {"fseeko64", run_fseeko64},
    {"rewind", run_rewind},
    {"ftell", run_ftell},
    {"ftello", run_ftell},
    {"ftello64", run_ftello64},
    {"feof", run_feof},
    {"feof_unlocked", run_feof},
    {"ferror", run_ferror},
    {"ferror_unlocked", run_ferror},
    {"clearerr", run_clearerr},
    {"clearerr_unlocked", run_clearerr},
    {"fileno", run_fileno},
    {"fileno_unlocked", run_fileno},
    {"setvbuf", run_setvbuf},
    {"setbuf", run_setbuf},
    {"setlinebuf", run_setlinebuf},
    {"flockfile", return_zero},
    {"funlockfile", return_zero},
    {"remove", run_remove},
    {0},
};
