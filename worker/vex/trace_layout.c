#include "worker/vex/trace_layout.h"

#include <glib.h>
#include <libvex_trc_values.h>
#include <string.h>

/* An exit as VEX emits it, after a short jump unless it is the last. No other jump reaches across one. */
struct __attribute__((packed)) assisted_exit {
    uint8_t rex, move, operands, offset; /* mov [rbp + offset], target */
    struct __attribute__((packed)) {
        uint8_t load_kind[5], load_follower[2];
        trace_follower *follower;
        uint8_t jump[3];
    } tail;
};

struct __attribute__((packed)) short_jump {
    uint8_t opcode, distance;
};

struct __attribute__((packed)) near_jump {
    uint8_t escape, opcode;
    int32_t distance;
};

struct __attribute__((packed)) call_out {
    uint8_t move_target[3], move_workspace[3], load_follower[2];
    trace_follower *follower;
    uint8_t call[3], jump[2];
};

static struct call_out call_out_for(const struct assisted_exit *exit) {
    enum { SOURCE_REGISTER = 0x38, TO_RSI = 0xc6 };
    return (struct call_out){{exit->rex, exit->move, (exit->operands & SOURCE_REGISTER) | TO_RSI},
                             {0x48, 0x89, 0xef}, /* mov rdi, rbp */
                             {0x49, 0xbb},       /* mov r11, ... */
                             exit->tail.follower,
                             {0x41, 0xff, 0xd3}, /* call r11 */
                             {0xff, 0xe0}};      /* jmp rax */
}

size_t trace_lay_out(uint8_t *code, size_t size, trace_follower *follow) {
    const struct assisted_exit model = {
        .tail = {{0xbd, VEX_TRC_JMP_BORING}, {0x49, 0xbb}, follow, {0x41, 0xff, 0xe3}}};
    g_autofree uint8_t *old = g_memdup2(code, size);
    g_autoptr(GPtrArray) exits = g_ptr_array_new();
    for (uint8_t *at = old; (at = memmem(at, old + size - at, &model.tail, sizeof model.tail)); at++)
        g_ptr_array_add(exits, at - offsetof(struct assisted_exit, tail));
    g_assert(exits->len && (uint8_t *)exits->pdata[exits->len - 1] + sizeof model == old + size);

    /* The way through ends in the last exit's call, and those of the others follow it. */
    size_t saved = sizeof(struct short_jump) + sizeof model - sizeof(struct near_jump);
    struct call_out *calls = (struct call_out *)(code + size - sizeof model - (exits->len - 1) * saved);
    const uint8_t *from = old;
    uint8_t *to = code;
    for (guint i = 0; i + 1 < exits->len; i++) {
        const struct short_jump *skip = (const struct short_jump *)exits->pdata[i] - 1;
        g_assert(skip->opcode >> 4 == 7 && skip->distance == sizeof model);
        struct near_jump *jump = mempcpy(to, from, (const uint8_t *)skip - from);
        to = (uint8_t *)(jump + 1);
        *jump = (struct near_jump){0x0f, (skip->opcode ^ 1) + 0x10, (int32_t)((uint8_t *)&calls[i + 1] - to)};
        calls[i + 1] = call_out_for(exits->pdata[i]);
        from = (const uint8_t *)exits->pdata[i] + sizeof model;
    }
    memcpy(to, from, (uint8_t *)calls - to);
    calls[0] = call_out_for(exits->pdata[exits->len - 1]);
    return (uint8_t *)&calls[exits->len] - code;
}
