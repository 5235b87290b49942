/* Emits x86-64 loops. */
#include "arch/x86_64/encode.h"
#include "lib/libc.h"

static void put_jnz(struct code *code, uint64_t target)
{
    BYTES(code, 0x0f, 0x85);
    put_displacement(code, target);
}

void emit_loop_start(struct code *code, const struct loop *loop)
{
    if (loop->reg >= 0) {
        put_slot_access(code, MOV_LOAD, loop->reg, loop->count_slot);
        return;
    }
    put_slot_access(code, MOV_STORE, RCX, loop->slots + 8);
    put_slot_access(code, MOV_LOAD, RCX, loop->count_slot);
    put_slot_access(code, MOV_STORE, RCX, loop->slots);
    put_slot_access(code, MOV_LOAD, RCX, loop->slots + 8);
}

/*
 * From Skylake to Comet Lake, microcode keeps a jump that crosses or ends on a 32-byte boundary out
 * of the uop cache (the JCC erratum). If that hit only one of two subtracted blocks, it would not
 * cancel. So each block gets one NOP, of a length that keeps its fused dec and jnz off the
 * boundary.
 */
static void pad_for_jcc_erratum(struct code *code)
{
    enum { BOUNDARY = 32, FUSED_SIZE = 9, LONGEST_FORM = 8 };
    static const uint8_t models[] = {0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6};
    const struct cpu_info *cpu = code->cpu;
    if (cpu->vendor != VENDOR_INTEL || cpu->family != 6 ||
        !memchr(models, (int)cpu->model, sizeof(models)))
        return;
    size_t remaining = BOUNDARY - code_get_pc(code) % BOUNDARY;
    size_t size = remaining > 1 + FUSED_SIZE ? 1 : remaining;
    for (; size > LONGEST_FORM; size--)
        BYTES(code, 0x66);
    emit_nops(code, size);
}

void emit_loop_end(struct code *code, const struct loop *loop, uint64_t top)
{
    if (loop->reg >= 0) {
        if (loop->is_subtracted)
            pad_for_jcc_erratum(code);
        /* dec, not sub: it preserves the carry flag, on which a chain of adc depends. */
        BYTES(code, loop->reg > RDI ? REX_W | REX_B : REX_W, 0xff,
              (uint8_t)(0xc8 + (loop->reg & 7)));
        put_jnz(code, top);
        return;
    }
    put_slot_access(code, MOV_STORE, RCX, loop->slots + 8);
    put_slot_access(code, MOV_LOAD, RCX, loop->slots);
    BYTES(code, REX_W, 0x8d, 0x49, 0xff); /* lea rcx, [rcx - 1] */
    put_slot_access(code, MOV_STORE, RCX, loop->slots);
    BYTES(code, 0xe3, 8 + 5); /* jrcxz over the next two */
    put_slot_access(code, MOV_LOAD, RCX, loop->slots + 8);
    emit_jump(code, top);
    put_slot_access(code, MOV_LOAD, RCX, loop->slots + 8);
}

/* The cost of a taken branch, or of a counter that goes through memory. */
unsigned emit_get_loop_cycles(int reg)
{
    return reg >= 0 ? 2 : 10;
}

void emit_countdown(struct code *code, uint64_t slot, uint64_t top)
{
    put_slot_access(code, 0xff, 1, slot); /* dec */
    put_jnz(code, top);
}
