#include "worker/arch/arch.h"

#include <capstone/capstone.h>
#include <glib.h>
#include <string.h>

const struct arch *const arch_all[] = {
    &arch_amd64,   &arch_x86, &arch_mips,    &arch_mipsel, &arch_s390x,
    &arch_aarch64, &arch_arm, &arch_ppc64le, NULL,
};

const struct arch *arch_for_elf(unsigned elf_machine, unsigned word_size, bool big_endian) {
    for (size_t i = 0; arch_all[i]; i++) {
        const struct arch *arch = arch_all[i];
        if (arch->elf_machine == elf_machine && arch->word_size == word_size &&
            arch->big_endian == big_endian)
            return arch;
    }
    return NULL;
}

unsigned arch_slot(const struct arch *arch, const char *name) {
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        if (strcmp(arch->registers[slot].name, name) == 0) return slot;
    return ARCH_NO_SLOT;
}

struct arch_part arch_part_named(const struct arch *arch, const char *name) {
    unsigned slot = arch_slot(arch, name);
    if (slot != ARCH_NO_SLOT)
        return (struct arch_part){arch->registers[slot].name, slot, arch->registers[slot].size};
    const struct arch_part *part = arch->parts;
    while (part->name && strcmp(part->name, name) != 0) part++;
    return *part;
}

static char *hex_bytes(const uint8_t *code, size_t size) {
    GString *text = g_string_new("bytes");
    for (size_t i = 0; i < size; i++) g_string_append_printf(text, " %02x", code[i]);
    return g_string_free(text, false);
}

char *arch_disassemble(const struct arch *arch, uint64_t address, const uint8_t *code, size_t size,
                       size_t *length) {
    csh handle = 0;
    cs_insn *instruction = NULL;
    char *text = NULL;
    size_t used = MIN(size, arch->longest_instruction);
    uint64_t start = arch_code_address(arch, address);
    if (cs_open(arch->capstone_arch, arch->capstone_mode | (start == address ? 0 : CS_MODE_THUMB), &handle) !=
        CS_ERR_OK)
        g_error("Capstone lacks %s", arch->name);
    if (cs_disasm(handle, code, size, start, 1, &instruction)) {
        text = g_strchomp(g_strconcat(instruction->mnemonic, " ", instruction->op_str, NULL));
        used = instruction->size;
        cs_free(instruction, 1);
    }
    cs_close(&handle);
    if (length) *length = used;
    return text ? text : hex_bytes(code, used);
}
