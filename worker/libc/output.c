/* Writing bytes, strings and blocks to streams. */
#include "worker/libc/environment.h"
#include "worker/libc/stream.h"

static void put_byte(struct machine *machine, unsigned stream, struct value byte) {
    bool is_written = stream_write(machine, stream, text_of_byte(machine, byte, ALWAYS));
    call_return_int(machine, is_written ? byte : INT_MINUS_ONE);
}

static void run_putchar(struct machine *machine) {
    put_byte(machine, stream_standard(machine, STREAM_STDOUT), argument_byte(machine, 0));
}

static void run_fputc(struct machine *machine) {
    put_byte(machine, stream_argument(machine, 1), argument_byte(machine, 0));
}

static void run_overflow(struct machine *machine) {
    unsigned stream = stream_argument(machine, 0);
    if (machine_decide(machine, equals(machine, argument_int(machine, 1), UINT32_MAX)))
        call_return_int(machine, stream_flush(machine, stream) ? value_of(0) : INT_MINUS_ONE);
    else
        put_byte(machine, stream, argument_byte(machine, 1));
}

static void run_puts(struct machine *machine) {
    unsigned stream = stream_standard(machine, STREAM_STDOUT);
    struct text text = scan_string(machine, argument_pointer(machine, 0), NO_LIMIT);
    bool is_written =
        stream_write(machine, stream, text) && stream_write(machine, stream, text_of_string(machine, "\n"));
    call_return_int(machine, is_written ? plus(machine, text.length, value_of(1)) : INT_MINUS_ONE);
}

/* An empty text is written even to a stream that takes none. */
static bool write_any(struct machine *machine, unsigned stream, struct text text) {
    if (!stream_view(machine, stream)->can_write && machine_decide(machine, equals(machine, text.length, 0)))
        return true;
    return stream_write(machine, stream, text);
}

static void run_fputs(struct machine *machine) {
    struct text text = scan_string(machine, argument_pointer(machine, 0), NO_LIMIT);
    call_return_int(machine,
                    write_any(machine, stream_argument(machine, 1), text) ? value_of(1) : INT_MINUS_ONE);
}

static void run_fwrite(struct machine *machine) {
    struct value count = argument_word(machine, 2);
    struct value size =
        value_apply(machine->pool, OP_MUL, word_bits(machine), argument_word(machine, 1), count);
    bool is_written =
        !value_is(size, 0) && write_any(machine, stream_argument(machine, 3),
                                        scan_memory(machine, argument_pointer(machine, 0), size));
    call_return(machine,
                is_written ? choose(machine, exceeds(machine, size, 0), count, value_of(0)) : value_of(0));
}

static void run_perror(struct machine *machine) {
    const char *message = environment_error_message(machine);
    unsigned stream = stream_standard(machine, STREAM_STDERR);
    uint64_t address = argument_pointer(machine, 0);
    if (address) {
        struct text label = scan_string(machine, address, NO_LIMIT);
        stream_write(machine, stream, label);
        stream_write(machine, stream,
                     text_only_if(machine, text_of_string(machine, ": "), exceeds(machine, label.length, 0)));
    }
    stream_write(machine, stream, text_of_string(machine, message));
    stream_write(machine, stream, text_of_string(machine, "\n"));
    return_zero(machine);
}

const struct summary output_summaries[] = {
    {"putchar", run_putchar},
    {"putchar_unlocked", run_putchar},
    {"fputc", run_fputc},
    {"fputc_unlocked", run_fputc},
    {"putc", run_fputc},
    {"putc_unlocked", run_fputc},
    {"_IO_putc", run_fputc},
    {"__overflow", run_overflow},
    {"puts", run_puts},
    {"fputs", run_fputs},
    {"fputs_unlocked", run_fputs},
    {"fwrite", run_fwrite},
    {"fwrite_unlocked", run_fwrite},
    {"perror", run_perror},
    {0},
};
