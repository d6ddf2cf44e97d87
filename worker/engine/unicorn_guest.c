#include "worker/engine/unicorn_guest.h"

#include "worker/arch/aarch64.h"
#include "worker/arch/amd64.h"
#include "worker/arch/arm.h"
#include "worker/arch/x86.h"

#include <glib.h>
#include <unicorn/unicorn.h>

// clang-format off
#define AMD64(name) {AMD64_##name, UC_X86_REG_##name}
static const struct unicorn_register amd64_registers[] = {
    AMD64(RAX), AMD64(RCX), AMD64(RDX), AMD64(RBX), AMD64(RSP), AMD64(RBP), AMD64(RSI), AMD64(RDI), AMD64(R8),
    AMD64(R9), AMD64(R10), AMD64(R11), AMD64(R12), AMD64(R13), AMD64(R14), AMD64(R15), AMD64(FS_BASE), {0},
};

#define X86(name) {X86_##name, UC_X86_REG_##name}
static const struct unicorn_register x86_registers[] = {
    X86(EAX), X86(ECX), X86(EDX), X86(EBX), X86(ESP), X86(EBP), X86(ESI), X86(EDI), {0},
};

#define AARCH64(unused, n) {AARCH64_X##n, UC_ARM64_REG_X##n},
static const struct unicorn_register aarch64_registers[] = {
    ARCH_0_TO_15(AARCH64, 0) ARCH_16_TO_30(AARCH64, 0) {AARCH64_SP, UC_ARM64_REG_SP}, {0},
};

#define ARM(n) {ARM_R0 + (n), UC_ARM_REG_R##n}
static const struct unicorn_register arm_registers[] = {
    ARM(0), ARM(1), ARM(2), ARM(3), ARM(4), ARM(5), ARM(6), ARM(7), ARM(8), ARM(9), ARM(10), ARM(11), ARM(12),
    ARM(13), ARM(14), {0},
};

#define X86_FAMILY                                                                                              \
    .unicorn_arch = UC_ARCH_X86, .flags = UC_X86_REG_EFLAGS, .flag_mask = 0x8d5,                                \
    /* lahf; seto al; shl al, 3; xchg al, ah */                                                                 \
    .read_flags = {9, {0x9f, 0x0f, 0x90, 0xc0, 0xc0, 0xe0, 0x03, 0x86, 0xe0}},                                  \
    /* xchg al, ah; shr al, 3; add al, 0x7f; sahf */                                                            \
    .write_flags = {8, {0x86, 0xe0, 0xc0, 0xe8, 0x03, 0x04, 0x7f, 0x9e}},                                       \
    .fixed_slot = X86_FAMILY_DFLAG, .prefixes = "rep repe repne lock bnd notrack ",                             \
    .mnemonics = "mov movabs movzx movsx movsxd cmov* set* lea xchg bswap push pop leave call ret j* loop* nop " \
                 "endbr* add adc sub sbb inc dec neg cmp mul imul div idiv and or xor not test shl sal shr sar " \
                 "rol ror shld shrd bt bts btr btc bsf bsr xadd cbw cwde cdqe cwd cdq cqo clc stc cmc xlatb "    \
                 "movsb movsw movsd movsq stos* lods* scas* cmpsb cmpsw cmpsd cmpsq "
#define X86_REFUSED "xmm* ymm* zmm* mm# cr# dr# cs* ds es fs gs* ss "

static const struct unicorn_guest guests[] = {
    {&arch_amd64, X86_FAMILY, .unicorn_mode = UC_MODE_64, .registers = amd64_registers,
     .program_counter = UC_X86_REG_RIP, .refused_operands = X86_REFUSED},
    {&arch_x86, X86_FAMILY, .unicorn_mode = UC_MODE_32, .registers = x86_registers,
     .program_counter = UC_X86_REG_EIP, .refused_operands = X86_REFUSED "fs: "},
    {&arch_aarch64, UC_ARCH_ARM64, UC_MODE_ARM, aarch64_registers, UC_ARM64_REG_PC,
     .flags = UC_ARM64_REG_NZCV, .flag_mask = 0xf0000000,
     .read_flags = {4, {0x00, 0x42, 0x3b, 0xd5}},  /* mrs x0, nzcv */
     .write_flags = {4, {0x00, 0x42, 0x1b, 0xd5}}, /* msr nzcv, x0 */
     .fixed_slot = ARCH_NO_SLOT, .prefixes = "",
     .mnemonics = "mov movk movn movz mvn adr adrp add adds adc adcs sub subs sbc sbcs neg negs ngc cmp cmn ccmp "
                  "ccmn and ands orr orn eor eon bic bics tst lsl lsr asr ror extr mul mneg madd msub smull umull "
                  "smaddl umaddl smsubl umsubl smulh umulh sdiv udiv csel csinc csinv csneg cset csetm cinc cinv "
                  "cneg sxt* uxt* ubf* sbf* bfi bfxil clz cls rbit rev rev16 rev32 crc32* ldr ldrb ldrh ldrs* ldur* "
                  "ldp ldpsw str strb strh stur* stp b b.* bl blr br ret cbz cbnz tbz tbnz nop ",
     .refused_operands = "v# z# p# q# d# s# h# b# "},
    /* IT is left out, so Unicorn never stops within the instructions that one governs. */
    {&arch_arm, UC_ARCH_ARM, UC_MODE_ARM, arm_registers, UC_ARM_REG_PC, UC_ARM_REG_CPSR,
     .flags = UC_ARM_REG_APSR, .flag_mask = 0xf8000000,
     .read_flags = {4, {0x00, 0x00, 0x0f, 0xe1}},  /* mrs r0, apsr */
     .write_flags = {4, {0x00, 0xf0, 0x28, 0xe1}}, /* msr apsr_nzcvq, r0 */
     .fixed_slot = ARM_IT, .prefixes = "",
     .mnemonics = "mov* mvn* adr* add* adc* sub* sbc* rsb* rsc* cmp* cmn* tst* teq* and* orr* orn* eor* lsl* lsr* "
                  "asr* ror* rrx* mul* mla* mls* umull* smull* umlal* uxtb* uxth* sxtb* sxth* ubfx* sbfx* clz* rev* "
                  "ldr ldr.w ldrb* ldrh* ldrs* ldrd* str str.w strb* strh* strd* ldm* stm* push* pop* b* cbz cbnz "
                  "tbb tbh nop* ",
     .refused_operands = ""},
};
// clang-format on

const struct unicorn_guest *unicorn_guest_of(const struct arch *arch) {
    for (size_t i = 0; i < G_N_ELEMENTS(guests); i++)
        if (guests[i].arch == arch) return &guests[i];
    return NULL;
}

static bool is_listed(const char *list, const char *word) {
    for (; *list; list = strchr(list, ' ') + 1) {
        size_t length = strcspn(list, " *#");
        if (strncmp(list, word, length) != 0) continue;
        if (list[length] == '*' || (list[length] == '#' ? g_ascii_isdigit(word[length]) : !word[length]))
            return true;
    }
    return false;
}

bool unicorn_trusts(const struct unicorn_guest *guest, const char *instruction) {
    g_auto(GStrv) words = g_strsplit_set(instruction, " ,[]{}+-*", -1);
    char **word = words;
    while (*word && is_listed(guest->prefixes, *word)) word++;
    if (!*word || !is_listed(guest->mnemonics, *word)) return false;
    while (*++word)
        if (is_listed(guest->refused_operands, *word)) return false;
    return true;
}
