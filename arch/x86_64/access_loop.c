/* RBX is the current node, and RSI its address operand. */
#include "arch/access_loop.h"

#include "arch/x86_64/encode.h"

static void put_dispatch(struct code *code)
{
    BYTES(code, REX_W, MOV_LOAD, 0x33); /* mov rsi, [rbx] */
    BYTES(code, MOV_LOAD, 0x43, 0x0c);  /* mov eax, [rbx + 12] */
    BYTES(code, 0xff, 0xe0);            /* jmp rax */
}

static void put_load(struct code *code)
{
    BYTES(code, MOV_LOAD, 0x06); /* mov eax, [rsi] */
}

static void put_measured_load(struct code *code, const struct probe *probe)
{
    uint8_t read_opcode = probe->kind == PROBE_CLOCK ? 0x31 : 0x33;
    put_immediate(code, RCX, (uint32_t)probe->index);
    /* In a Skylake guest, the first rdtsc after many TLB misses is as slow as a miss of L2. */
    BYTES(code, 0x0f, read_opcode); /* rdtsc or rdpmc */
    emit_fence(code);
    BYTES(code, 0x0f, read_opcode);
    BYTES(code, MOV_STORE, 0xc7); /* mov edi, eax */
    emit_fence(code);
    put_load(code);
    emit_fence(code);
    BYTES(code, 0x0f, read_opcode);
    BYTES(code, 0x29, 0xf8);            /* sub eax, edi */
    BYTES(code, MOV_STORE, 0x43, 0x0c); /* mov [rbx + 12], eax */
}

static void put_operation(struct code *code, enum access_opcode opcode, const struct probe *probe)
{
    if (opcode == OPCODE_LOAD) {
        put_load(code);
    } else if (opcode == OPCODE_MEASURE) {
        put_measured_load(code, probe);
    } else if (opcode == OPCODE_BARRIER) {
        emit_memory_barrier(code);
    } else {
        if (cpu_has_feature(code->cpu, "clflushopt"))
            BYTES(code, 0x66);
        BYTES(code, 0x0f, 0xae, 0x3e); /* clflush [rsi] */
    }
}

void emit_access_loop(struct code *code, const struct probe *probe, uint32_t first_node,
                      uint32_t handlers[OPCODE_COUNT])
{
    put_immediate(code, RBX, first_node);
    put_dispatch(code);
    for (enum access_opcode opcode = 0; opcode < OPCODE_STOP; opcode++) {
        /* A handler fits in a cache line, so no instruction fetch falls between two readings. */
        emit_nops(code, -code_get_pc(code) % 64);
        handlers[opcode] = (uint32_t)code_get_pc(code);
        emit_fence(code);
        put_operation(code, opcode, probe);
        BYTES(code, MOV_LOAD, 0x5b, 0x08); /* mov ebx, [rbx + 8] */
        put_dispatch(code);
    }
    handlers[OPCODE_STOP] = (uint32_t)code_get_pc(code);
    emit_trap(code);
}
