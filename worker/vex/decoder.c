#include "worker/vex/decoder.h"

#include <assert.h>
#include <setjmp.h>

/* libpyvex exports what follows, but ships no header for it. The library is pinned by its hash. */
struct front_end_result {
    unsigned length;
    unsigned what_next;
    unsigned hint;
    IRJumpKind jump;
    Addr continue_at;
};

enum { FRONT_END_STOPS = 0x10 };

typedef struct front_end_result front_end(IRSB *ir, Bool (*may_follow)(void *, Addr), Bool may_follow_branch,
                                          void *context, const UChar *code, Long position, Addr address,
                                          VexArch arch, const VexArchInfo *processor, const VexAbiInfo *abi,
                                          VexEndness host_order, Bool explain_failure);

extern front_end disInstr_AMD64, disInstr_X86, disInstr_ARM, disInstr_ARM64, disInstr_MIPS, disInstr_PPC,
    disInstr_S390;
extern void vexSetAllocModeTEMP_and_clear(void);

enum { MAX_STATE_SIZE = 2048, MAX_GUESTS = 16, RED_ZONE = 128, CACHE_LINE_BITS = 6, POWER_CACHE_LINE = 128 };

static front_end *front_end_of(VexArch arch) {
    switch (arch) {
    case VexArchAMD64: return disInstr_AMD64;
    case VexArchX86: return disInstr_X86;
    case VexArchARM: return disInstr_ARM;
    case VexArchARM64: return disInstr_ARM64;
    case VexArchMIPS32: return disInstr_MIPS;
    case VexArchPPC64: return disInstr_PPC;
    default: assert(arch == VexArchS390X); return disInstr_S390;
    }
}

struct guest {
    const char *name; /* its processor's, which copies of that table share; NULL until first used */
    front_end *decode;
    VexArchInfo processor;
    VexAbiInfo abi;
    struct register_byte layout[MAX_STATE_SIZE];
};

static struct {
    bool started;
    jmp_buf on_panic;
    GString *log; /* NULL unless something is being printed */
    struct guest guests[MAX_GUESTS];
} vex;

__attribute__((noreturn)) static void recover(void) { longjmp(vex.on_panic, 1); }

static void write_log(const HChar *text, SizeT size) {
    if (vex.log) g_string_append_len(vex.log, text, (gssize)size);
}

static Bool never_follow(void *context, Addr address) {
    (void)context, (void)address;
    return False;
}

static void start_vex(void) {
    VexControl control;
    LibVEX_default_VexControl(&control);
    control.iropt_level = 0;
    control.guest_chase_thresh = 0;
    control.strict_block_end = True;
    control.special_instruction_support = False;
    control.x86_optimize_callpop_idiom = False;
    control.arm64_allow_reordered_writeback = False;
    control.arm_allow_optimizing_lookback = True;
    control.lookback_amount = DECODER_LOOKBACK + 1;
    LibVEX_Init(recover, write_log, 0, &control);
    vex.started = true;
}

static void prepare_guest(struct guest *guest, const struct arch *arch) {
    if (!vex.started) start_vex();
    guest->name = arch->name;
    guest->decode = front_end_of(arch->vex_arch);
    LibVEX_default_VexArchInfo(&guest->processor);
    guest->processor.hwcaps = arch->vex_hwcaps;
    guest->processor.endness = arch->big_endian ? VexEndnessBE : VexEndnessLE;
    guest->processor.arm64_dMinLine_lg2_szB = guest->processor.arm64_iMinLine_lg2_szB = CACHE_LINE_BITS;
    guest->processor.ppc_icache_line_szB = POWER_CACHE_LINE;
    guest->processor.ppc_dcbz_szB = guest->processor.ppc_dcbzl_szB = POWER_CACHE_LINE;
    LibVEX_default_VexAbiInfo(&guest->abi);
    guest->abi.guest_stack_redzone_size = RED_ZONE;
    guest->abi.guest_amd64_assume_fs_is_const = guest->abi.guest_amd64_assume_gs_is_const = True;

    assert(arch->vex_state_size <= MAX_STATE_SIZE);
    for (unsigned offset = 0; offset < MAX_STATE_SIZE; offset++) guest->layout[offset].slot = ARCH_NO_SLOT;
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        for (unsigned i = 0; arch->registers[slot].vex_offset && i < arch->registers[slot].size; i++)
            guest->layout[arch->registers[slot].vex_offset + i] = (struct register_byte){slot, i};
    guest->layout[arch->vex_ip_offset].slot = DECODER_INSTRUCTION_POINTER;
}

static const struct guest *guest_of(const struct arch *arch) {
    struct guest *guest = vex.guests;
    while (guest->name && guest->name != arch->name) guest++;
    assert(guest < vex.guests + MAX_GUESTS - 1);
    if (!guest->name) prepare_guest(guest, arch);
    return guest;
}

const struct register_byte *decoder_layout(const struct arch *arch) { return guest_of(arch)->layout; }

static bool run_front_end(struct decoded *decoded, const struct arch *arch, uint64_t address,
                          const uint8_t *code) {
    const struct guest *guest = guest_of(arch);
    vexSetAllocModeTEMP_and_clear();
    IRSB *ir = emptyIRSB();
    struct front_end_result result =
        guest->decode(ir, never_follow, False, NULL, code, (Long)(address - arch_code_address(arch, address)),
                      address, arch->vex_arch, &guest->processor, &guest->abi, VexEndnessLE, False);
    *decoded =
        (struct decoded){ir, result.length, result.what_next == FRONT_END_STOPS ? result.jump : Ijk_INVALID};
    return decoded->jump != Ijk_NoDecode && decoded->length > 0;
}

bool decoder_decode(struct decoded *decoded, const struct arch *arch, uint64_t address,
                    const uint8_t code[DECODER_WINDOW]) {
    if (setjmp(vex.on_panic)) return false;
    return run_front_end(decoded, arch, address, code);
}

void decoder_print(GString *text, void (*print)(const void *object), const void *object) {
    vex.log = text;
    if (!setjmp(vex.on_panic)) print(object);
    vex.log = NULL;
}

bool decoder_use_vex(bool (*use)(void *context), void *context) {
    if (!vex.started) start_vex();
    if (setjmp(vex.on_panic)) return false;
    vexSetAllocModeTEMP_and_clear();
    return use(context);
}
