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

extern front_end disInstr_AMD64, disInstr_X86;
extern void vexSetAllocModeTEMP_and_clear(void);

enum { MAX_STATE_SIZE = 2048, RED_ZONE = 128 };

static const struct {
    const struct arch *arch;
    front_end *decode;
} front_ends[] = {{&arch_amd64, disInstr_AMD64}, {&arch_x86, disInstr_X86}};

struct guest {
    front_end *decode; /* NULL until first used */
    VexArchInfo processor;
    VexAbiInfo abi;
    struct register_byte layout[MAX_STATE_SIZE];
};

static struct {
    bool started;
    jmp_buf on_panic;
    struct guest guests[sizeof front_ends / sizeof *front_ends];
} vex;

__attribute__((noreturn)) static void recover(void) { longjmp(vex.on_panic, 1); }

static void ignore_log(const HChar *text, SizeT size) { (void)text, (void)size; }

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
    LibVEX_Init(recover, ignore_log, 0, &control);
    vex.started = true;
}

static void prepare_guest(struct guest *guest, const struct arch *arch, front_end *decode) {
    if (!vex.started) start_vex();
    guest->decode = decode;
    LibVEX_default_VexArchInfo(&guest->processor);
    guest->processor.hwcaps = arch->vex_hwcaps;
    guest->processor.endness = arch->big_endian ? VexEndnessBE : VexEndnessLE;
    LibVEX_default_VexAbiInfo(&guest->abi);
    guest->abi.guest_stack_redzone_size = RED_ZONE;
    guest->abi.guest_amd64_assume_fs_is_const = guest->abi.guest_amd64_assume_gs_is_const = True;

    assert(arch->vex_state_size <= MAX_STATE_SIZE);
    for (unsigned offset = 0; offset < MAX_STATE_SIZE; offset++) guest->layout[offset].slot = ARCH_NO_SLOT;
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        for (unsigned i = 0; arch->registers[slot].vex_offset && i < arch->registers[slot].size; i++)
            guest->layout[arch->registers[slot].vex_offset + i] = (struct register_byte){slot, i};
}

static const struct guest *guest_of(const struct arch *arch) {
    size_t i = 0;
    while (front_ends[i].arch != arch) {
        i++;
        assert(i < sizeof front_ends / sizeof *front_ends);
    }
    if (!vex.guests[i].decode) prepare_guest(&vex.guests[i], arch, front_ends[i].decode);
    return &vex.guests[i];
}

const struct register_byte *decoder_layout(const struct arch *arch) { return guest_of(arch)->layout; }

static bool run_front_end(struct decoded *decoded, const struct arch *arch, uint64_t address,
                          const uint8_t *code) {
    const struct guest *guest = guest_of(arch);
    vexSetAllocModeTEMP_and_clear();
    IRSB *ir = emptyIRSB();
    struct front_end_result result =
        guest->decode(ir, never_follow, False, NULL, code, 0, address, arch->vex_arch, &guest->processor,
                      &guest->abi, VexEndnessLE, False);
    *decoded =
        (struct decoded){ir, result.length, result.what_next == FRONT_END_STOPS ? result.jump : Ijk_INVALID};
    return decoded->jump != Ijk_NoDecode && decoded->length > 0;
}

bool decoder_decode(struct decoded *decoded, const struct arch *arch, uint64_t address,
                    const uint8_t code[DECODER_WINDOW]) {
    if (setjmp(vex.on_panic)) return false;
    return run_front_end(decoded, arch, address, code);
}

bool decoder_use_vex(bool (*use)(void *context), void *context) {
    if (!vex.started) start_vex();
    if (setjmp(vex.on_panic)) return false;
    vexSetAllocModeTEMP_and_clear();
    return use(context);
}
