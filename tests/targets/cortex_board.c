/* cortex_board IMAGE [ADDRESS=VALUE...] runs firmware.c's image on Unicorn, whose device reads get those
 * values in turn. It prints what the image writes to its port, and fails at a read that is not the next one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unicorn/unicorn.h>

enum { FLASH = 0x08000000, RAM = 0x20000000, MEMORY_BYTES = 0x10000, DEVICES = 0x40004000, DATA = 0x404 };

static uint64_t read_device(uc_engine *engine, uint64_t offset, unsigned size, void *context) {
    char ***reads = context, *rest = NULL;
    if (!**reads) exit(0);
    if (strtoul(*(*reads)++, &rest, 16) != DEVICES + offset) exit(1);
    return strtoul(rest + 1, NULL, 16);
}

static void write_device(uc_engine *engine, uint64_t offset, unsigned size, uint64_t value, void *context) {
    if (offset == DATA) putchar((int)value);
}

int main(int count, char **arguments) {
    static uint32_t image[MEMORY_BYTES / 4];
    char **reads = arguments + 2;
    uc_engine *engine = NULL;
    return !fread(image, 1, sizeof image, fopen(arguments[1], "rb")) ||
           uc_open(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS, &engine) ||
           uc_mem_map_ptr(engine, FLASH, sizeof image, UC_PROT_READ | UC_PROT_EXEC, image) ||
           uc_mem_map(engine, RAM, MEMORY_BYTES, UC_PROT_ALL) ||
           uc_mmio_map(engine, DEVICES, 0x1000, read_device, &reads, write_device, NULL) ||
           uc_reg_write(engine, UC_ARM_REG_SP, &image[0]) || uc_emu_start(engine, image[1], 0, 0, 100000);
}
