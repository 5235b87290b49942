/* Emits the x86-64 code that reads and resets probes. */
#include "arch/x86_64/calls.h"
#include "arch/x86_64/encode.h"

/* Emits Linux's read() of 8 bytes from `descriptor` into the first of `slots`. */
static void put_read_syscall(struct code *code, uint64_t descriptor, uint64_t slots)
{
    enum { SYS_READ = 0 };
    static const int preserved[] = {RSI, RDI, R11};
    for (size_t i = 0; i < ARRAY_SIZE(preserved); i++)
        put_slot_access(code, MOV_STORE, preserved[i], slots + 8 + 8 * i);
    put_immediate(code, RAX, SYS_READ);
    put_immediate(code, RDI, descriptor);
    put_immediate(code, RSI, slots);
    put_immediate(code, RDX, 8);
    BYTES(code, 0x0f, 0x05); /* syscall */
    for (size_t i = 0; i < ARRAY_SIZE(preserved); i++)
        put_slot_access(code, MOV_LOAD, preserved[i], slots + 8 + 8 * i);
}

void emit_reset_probe(struct code *code, const struct probe *probe, uint64_t slots)
{
    if (probe->kind != PROBE_COUNTER || (uint32_t)probe->index != RDPMC_METRICS)
        return;
    if (probe->index & PROBE_RESET_FD) {
        put_read_syscall(code, FIELD_GET(PROBE_RESET_FD, probe->index) - 1, slots);
    } else {
        put_immediate(code, RCX, RDPMC_METRICS);
        BYTES(code, 0xcd, READ_MSR_VECTOR);
    }
}

void put_probe_read(struct code *code, const struct probe *probe)
{
    if (probe->kind == PROBE_COUNTER || probe->kind == PROBE_REGISTER)
        put_immediate(code, RCX, (uint32_t)probe->index);
    emit_fence(code);
    switch (probe->kind) {
    case PROBE_MEMORY:
        BYTES(code, REX_W, 0xa1);
        text_append(&code->bytes, &probe->index, 8);
        break;
    case PROBE_CLOCK:
        BYTES(code, 0x0f, 0x31);
        break;
    case PROBE_COUNTER:
        BYTES(code, 0x0f, 0x33);
        break;
    case PROBE_REGISTER:
        if (code->is_user_mode)
            BYTES(code, 0xcd, READ_MSR_VECTOR);
        else
            BYTES(code, 0x0f, 0x32);
        break;
    }
}

void emit_read_probe(struct code *code, const struct probe *probe, uint64_t slot)
{
    put_probe_read(code, probe);
    if (probe->kind == PROBE_MEMORY) {
        put_slot_access(code, MOV_STORE, RAX, slot);
        return;
    }
    BYTES(code, MOV_STORE);
    put_address(code, RAX, slot);
    BYTES(code, MOV_STORE);
    put_address(code, RDX, slot + 4);
}
