#include "worker/loader/format.h"

#include <string.h>

#define RUNS "; Warren runs ELF and PE programs, and firmware"

static const struct {
    const char *magic;
    const char *description;
} foreign_formats[] = {
    {"#!", "a script; explore its interpreter, and give it the script with --file"},
    {"MZ", "a Windows or DOS program, not an ELF file"},
    {"\xca\xfe\xba\xbe", "a universal Mach-O program for macOS, or a Java class" RUNS},
    {"dex\n", "Dalvik code for Android" RUNS},
    {"\x64\x86", "a COFF object file for x86-64, not a program; link it first"},
    {"\x4c\x01", "a COFF object file for x86, not a program; link it first"},
    {"UF2\n", "UF2 firmware; convert it to a raw image"},
    {"S00", "Motorola S-records; convert them with objcopy -I srec -O ihex"},
    {"!<arch>", "an archive, not a program"},
    {"PK\3\4", "a zip archive, not a program"},
    {"\x1f\x8b", "compressed with gzip; unpack it first"},
};

static bool starts_with(const uint8_t *data, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(data, magic, strlen(magic)) == 0;
}

/* NULL if it is no Mach-O file. */
static const char *mach_processor(const uint8_t *data, size_t size) {
    enum { X86 = 7, ARM = 12, POWER = 18 };
    if (size < 8) return NULL;
    bool is_big = starts_with(data, size, "\xfe\xed\xfa");
    if (!is_big && !starts_with(data + 1, size - 1, "\xfa\xed\xfe")) return NULL;
    bool is_wide = data[is_big ? 4 : 7] == 1;
    switch (data[is_big ? 7 : 4]) {
    case X86: return is_wide ? "x86-64" : "x86";
    case ARM: return is_wide ? "AArch64" : "ARM";
    case POWER: return "PowerPC";
    default: return "an unknown processor";
    }
}

bool format_refuse(const uint8_t *data, size_t size, const char *name, GError **error) {
    if (size == 0) return error_set(error, ERROR_INPUT, "%s is empty", name);
    const char *processor = mach_processor(data, size);
    if (processor)
        return error_set(error, ERROR_INPUT, "%s is a Mach-O program for macOS on %s" RUNS, name, processor);
    if (size >= 4 && memcmp(data, "\0asm", 4) == 0)
        return error_set(error, ERROR_INPUT, "%s is a WebAssembly module" RUNS, name);
    if (hex_starts(data, size))
        return error_set(error, ERROR_INPUT, "%s is Intel HEX; name its processor with --arch", name);
    for (size_t i = 0; i < G_N_ELEMENTS(foreign_formats); i++)
        if (starts_with(data, size, foreign_formats[i].magic))
            return error_set(error, ERROR_INPUT, "%s is %s", name, foreign_formats[i].description);
    return error_set(error, ERROR_INPUT,
                     "%s is not an ELF or PE program; if it is a raw image, give --arch and --base", name);
}

bool format_refuse_cut(const char *name, size_t size, const char *part, GError **error) {
    return error_set(error, ERROR_INPUT, "%s is cut short: its %zu bytes end before %s", name, size, part);
}

bool format_check_start(const uint8_t *data, size_t size, const Pb__Board *board, const char *name,
                        GError **error) {
    return (board && size) || starts_with(data, size, "MZ") || image_identify(data, size, name, error);
}

struct image *format_open(const uint8_t *data, size_t size, const Pb__Board *board, const char *name,
                          GError **error) {
    if (!board && !starts_with(data, size, "MZ")) return image_open(data, size, name, error);
    struct image *image = image_new(data, size);
    if (board ? board_read(image, board, name, error) : pe_read(image, name, error)) return image;
    image_free(image);
    return NULL;
}
