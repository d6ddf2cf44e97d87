/* The streams of the C runtime, where their interface is not that of libc/. */
#include "worker/libc/stream.h"
#include "worker/libc/text_mode.h"
#include "worker/windows/api.h"

#include <stdio.h>

enum { BUFFER_FULL = 0, BUFFER_NONE = 4, BUFFER_LINES = 0x40, PRINTS_AS_C99 = 2, SCANS_SECURELY = 1 };

static void run_iob(struct machine *machine) { call_return(machine, value_of(stream_file(machine, 0))); }

static void run_standard_file(struct machine *machine) {
    call_return(machine, value_of(stream_file(machine, (unsigned)argument_number(machine, 0))));
}

/* These give 0 where glibc gives any other number that is not negative. */
static void forward_for_status(struct machine *machine, const char *name) {
    windows_forward(machine, name);
    if (!value_is(*windows_result(machine), UINT32_MAX)) *windows_result(machine) = value_of(0);
}

static void run_puts(struct machine *machine) { forward_for_status(machine, "puts"); }
static void run_fputs(struct machine *machine) { forward_for_status(machine, "fputs"); }

/* What the macros getc and putc call when the FILE's own count is used up, as it always is. */
static void run_filbuf(struct machine *machine) { windows_forward(machine, "fgetc"); }
static void run_flsbuf(struct machine *machine) { windows_forward(machine, "fputc"); }

/* These give the FILE's flag itself. */
static void forward_for_flag(struct machine *machine, const char *name, uint64_t flag) {
    windows_forward(machine, name);
    if (machine->arch->c_library == C_LIBRARY_MSVCRT)
        *windows_result(machine) = choose(machine, *windows_result(machine), value_of(flag), value_of(0));
}

static void run_feof(struct machine *machine) { forward_for_flag(machine, "feof", STREAM_FLAG_AT_END); }
static void run_ferror(struct machine *machine) { forward_for_flag(machine, "ferror", STREAM_FLAG_ERROR); }

static void run_fopen(struct machine *machine) {
    const Pb__JobSpec *spec = program_spec(machine->program);
    windows_respell(machine, 0, spec->files, spec->n_files);
    windows_forward(machine, "fopen");
}

/* On an input stream, msvcrt throws away what it has read ahead, and UCRT does nothing. */
static void run_fflush(struct machine *machine) {
    if (!argument_pointer(machine, 0) || stream_view(machine, stream_argument(machine, 0))->can_write) {
        windows_forward(machine, "fflush");
        return;
    }
    unsigned stream = stream_argument(machine, 0);
    if (machine->arch->c_library == C_LIBRARY_MSVCRT) {
        stream_edit(machine, stream)->is_reading = false;
        stream_edit(machine, stream)->held = 0;
    }
    return_zero(machine);
}

static void run_setvbuf(struct machine *machine) {
    int mode = argument_number(machine, 2);
    if (mode != BUFFER_FULL && mode != BUFFER_LINES && mode != BUFFER_NONE)
        summary_decline(machine, "this mode of setvbuf");
    call_set_argument(machine, 2, value_of(mode == BUFFER_NONE ? _IONBF : _IOFBF));
    windows_forward(machine, "setvbuf");
}

/* Windows works out a position in text from its buffer, and gets it wrong for lines that end in LF alone. */
static void require_exact_position(struct machine *machine) {
    if (text_mode_has_read(machine, stream_view(machine, stream_argument(machine, 0))->descriptor))
        summary_decline(machine, "a position in a file that has been read as text");
}

static void run_ftell(struct machine *machine) {
    require_exact_position(machine);
    windows_forward(machine, "ftell");
}

static void run_fseek(struct machine *machine) {
    struct value offset = argument_int(machine, 1);
    if (!value_is(offset, 0) || argument_number(machine, 2) != SEEK_SET) require_exact_position(machine);
    call_set_argument(machine, 1, value_sext(machine->pool, offset, 32, word_bits(machine)));
    windows_forward(machine, "fseek");
}

static void run_setmode(struct machine *machine) {
    int descriptor = argument_number(machine, 0), mode = argument_number(machine, 1);
    if (descriptor < 0 || descriptor >= STREAM_LIMIT || (mode != MODE_TEXT && mode != MODE_BINARY))
        summary_decline(machine, "this call of _setmode");
    bool was_text = text_mode_is_on(machine, descriptor);
    if (was_text != (mode == MODE_TEXT)) {
        if (text_mode_has_read(machine, descriptor)) summary_decline(machine, "_setmode after reading text");
        text_mode_set(machine, descriptor, mode == MODE_TEXT);
    }
    call_return(machine, value_of(was_text ? MODE_TEXT : MODE_BINARY));
}

/* Windows counts the bytes that it reads before it translates them, so only a read of all is covered. */
static void read_translated(struct machine *machine, int descriptor) {
    struct kernel_stream file;
    text_mode_open(machine, descriptor, &file);
    if (machine_decide(machine, value_ult(machine->pool, argument_int(machine, 2), value_of(file.capacity))))
        summary_decline(machine, "_read of part of a text that has CR or Ctrl-Z");
    struct source source;
    source_open(&source, machine, SOURCE_STREAM, file.address);
    source.size = file.size;
    source.capacity = file.capacity;
    struct scan rest = {.start = source_clamp(&source, file.position), .limit = NO_LIMIT, .set = &every_byte};
    struct text text = scan_text(&source, rest, NULL);
    text_store(machine, argument_pointer(machine, 1), text);
    kernel_stream_seek(machine, descriptor, value_of(file.capacity));
    call_return(machine, text.length);
}

static void run_read(struct machine *machine) {
    int descriptor = argument_number(machine, 0);
    call_set_argument(machine, 2, argument_int(machine, 2));
    if (text_mode_changes(machine, descriptor))
        read_translated(machine, descriptor);
    else
        windows_forward(machine, "read");
}

static bool write_bytes(struct machine *machine, unsigned descriptor, struct text text) {
    text_store(machine, PRIVATE_SPARE, text);
    int error = kernel_error(
        KERNEL_CALL(machine, KERNEL_WRITE, value_of(descriptor), value_of(PRIVATE_SPARE), text.length));
    if (error) errno_set(machine, error);
    return !error;
}

static void run_write(struct machine *machine) {
    int descriptor = argument_number(machine, 0);
    struct text text = scan_memory(machine, argument_pointer(machine, 1), argument_int(machine, 2));
    libc_settle_output(machine);
    bool is_written = text_mode_write(machine, descriptor, text, write_bytes, (unsigned)descriptor);
    call_return(machine, is_written ? text.length : INT_MINUS_ONE);
}

/* Text that fills the buffer gets no terminator from these, unlike from snprintf. */
static void print_bounded(struct machine *machine, const char *name) {
    struct value size = argument_word(machine, 1);
    bool is_measuring = !argument_pointer(machine, 0);
    windows_forward(machine, name);
    if (!is_measuring && machine_decide(machine, value_ule(machine->pool, size, *windows_result(machine))))
        summary_decline(machine, "_snprintf of text that fills its buffer");
}

static void run_snprintf(struct machine *machine) { print_bounded(machine, "snprintf"); }
static void run_vsnprintf(struct machine *machine) { print_bounded(machine, "vsnprintf"); }

/* UCRT's functions take 64 bits of options first, and a locale before their list of arguments. This leaves
 * just the arguments whose bits are set in `kept`, counted from after the options, and returns the options.
 */
static int keep_arguments(struct machine *machine, unsigned kept) {
    int options = argument_number(machine, 0);
    unsigned first = 8 / word_bytes(machine);
    for (unsigned from = 0, to = 0; kept >> from; from++)
        if (kept >> from & 1) call_set_argument(machine, to++, call_argument(machine, first + from));
    return options;
}

static void run_common_vfprintf(struct machine *machine) {
    keep_arguments(machine, 0b1011);
    windows_forward(machine, "vfprintf");
}

static void run_common_vsprintf(struct machine *machine) {
    bool has_limit =
        !value_is(argument_word(machine, 8 / word_bytes(machine) + 1), bits_mask(word_bits(machine)));
    int options = keep_arguments(machine, has_limit ? 0b10111 : 0b10101);
    if (has_limit && !(options & PRINTS_AS_C99))
        run_vsnprintf(machine);
    else
        windows_forward(machine, has_limit ? "vsnprintf" : "vsprintf");
}

static void scan_plainly(struct machine *machine, unsigned kept, const char *name) {
    if (keep_arguments(machine, kept) & SCANS_SECURELY) summary_decline(machine, "scanf_s");
    windows_forward(machine, name);
}

static void run_common_vfscanf(struct machine *machine) { scan_plainly(machine, 0b1011, "vfscanf"); }

static void run_common_vsscanf(struct machine *machine) {
    if (!value_is(argument_word(machine, 8 / word_bytes(machine) + 1), bits_mask(word_bits(machine))))
        summary_decline(machine, "_snscanf");
    scan_plainly(machine, 0b10101, "vsscanf");
}

// clang-format off
const struct summary windows_stdio_summaries[] = {
    {"__iob_func", run_iob}, {"__p__iob", run_iob}, {"__acrt_iob_func", run_standard_file},
    {"_lock_file", return_zero}, {"_unlock_file", return_zero},
    {"puts", run_puts}, {"fputs", run_fputs}, {"_filbuf", run_filbuf}, {"_flsbuf", run_flsbuf},
    {"feof", run_feof}, {"ferror", run_ferror}, {"fopen", run_fopen}, {"fflush", run_fflush},
    {"setvbuf", run_setvbuf}, {"ftell", run_ftell}, {"fseek", run_fseek}, {"_setmode", run_setmode},
    {"_read", run_read}, {"_write", run_write}, {"_snprintf", run_snprintf}, {"_vsnprintf", run_vsnprintf},
    {"__stdio_common_vfprintf", run_common_vfprintf}, {"__stdio_common_vsprintf", run_common_vsprintf},
    {"__stdio_common_vfscanf", run_common_vfscanf}, {"__stdio_common_vsscanf", run_common_vsscanf},

    {"getchar", NULL}, {"getc", NULL}, {"fgetc", NULL}, {"ungetc", NULL}, {"fgets", NULL}, {"gets", NULL},
    {"fread", NULL}, {"putchar", NULL}, {"putc", NULL}, {"fputc", NULL}, {"fwrite", NULL},
    {"printf", NULL}, {"fprintf", NULL}, {"sprintf", NULL}, {"vprintf", NULL}, {"vfprintf", NULL},
    {"vsprintf", NULL}, {"scanf", NULL}, {"fscanf", NULL}, {"sscanf", NULL},
    {"fclose", NULL}, {"rewind", NULL}, {"clearerr", NULL}, {"setbuf", NULL}, {"_fileno", NULL},
    {"_isatty", NULL},
    {0},
};
// clang-format on
