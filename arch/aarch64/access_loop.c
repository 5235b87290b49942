/* X0 is the current node, and X1 its address operand. */
#include "arch/access_loop.h"

#define LOAD 0xb9400022         /* ldr w2, [x1] */
#define READ_CLOCK 0xd53be040   /* mrs x0, cntvct_el0 */
#define READ_COUNTER 0xd53be800 /* mrs x0, pmevcntr0_el0 */

#define WORDS(code, ...)                                                                           \
    text_append(&(code)->bytes, (const uint32_t[]){__VA_ARGS__},                                   \
                sizeof((const uint32_t[]){__VA_ARGS__}))

static void put_dispatch(struct code *code)
{
    WORDS(code, 0xf9400001); /* ldr x1, [x0] */
    WORDS(code, 0xb9400c02); /* ldr w2, [x0, #12] */
    WORDS(code, 0xd61f0040); /* br x2 */
}

static void put_measured_load(struct code *code, const struct probe *probe)
{
    uint32_t read =
        probe->kind == PROBE_CLOCK ? READ_CLOCK : READ_COUNTER + ((uint32_t)probe->index << 5);
    WORDS(code, read | 3); /* into x3 */
    emit_fence(code);
    WORDS(code, LOAD);
    emit_fence(code);
    WORDS(code, read | 4);
    WORDS(code, 0x4b030084); /* sub w4, w4, w3 */
    WORDS(code, 0xb9000c04); /* str w4, [x0, #12] */
}

static void put_operation(struct code *code, enum access_opcode opcode, const struct probe *probe)
{
    if (opcode == OPCODE_LOAD)
        WORDS(code, LOAD);
    else if (opcode == OPCODE_MEASURE)
        put_measured_load(code, probe);
    else if (opcode == OPCODE_FLUSH)
        WORDS(code, 0xd50b7e21); /* dc civac, x1 */
    else
        emit_memory_barrier(code);
}

void emit_access_loop(struct code *code, const struct probe *probe, uint32_t first_node,
                      uint32_t handlers[OPCODE_COUNT])
{
    WORDS(code, 0x52800000 | (first_node & 0xffff) << 5); /* movz w0 */
    WORDS(code, 0x72a00000 | first_node >> 16 << 5);      /* movk w0, lsl 16 */
    put_dispatch(code);
    for (enum access_opcode opcode = 0; opcode < OPCODE_STOP; opcode++) {
        /* Both readings are then in one cache line of code. */
        emit_nops(code, -code_get_pc(code) % 64);
        handlers[opcode] = (uint32_t)code_get_pc(code);
        emit_fence(code);
        put_operation(code, opcode, probe);
        WORDS(code, 0xb9400800); /* ldr w0, [x0, #8] */
        put_dispatch(code);
    }
    handlers[OPCODE_STOP] = (uint32_t)code_get_pc(code);
    emit_trap(code);
}
