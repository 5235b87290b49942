#include "arch/sampling.h"

#include "arch/x86_64/registers.h"

const char *const area_names[EMIT_AREAS] = {"stack", "rbp", "rsi", "rdi", "r14"};

uint64_t probe_read(const struct probe *probe)
{
    uint64_t value = 0;
    __asm__ volatile("lfence" ::: "memory");
    if (probe->kind == PROBE_COUNTER)
        return __builtin_ia32_rdpmc((int)probe->index);
    if (probe->kind == PROBE_CLOCK)
        return clock_read();
    msr_read((uint32_t)probe->index, &value);
    return value;
}

static void put_instruction(struct code *code, const char *opcode, uint64_t operand)
{
    text_add(&code->bytes, opcode);
    text_append(&code->bytes, &operand, 4);
}

void emit_counter_start(struct code *code, const struct counter_start *start)
{
    emit_spill_scratch(code, start->spill_slots);
    put_instruction(code, "\x8b\x0c\x25", start->index_slot);      /* mov ecx, [index_slot] */
    put_instruction(code, "\x8b\x04\xcd", start->value_slots);     /* mov eax, [slots + rcx * 8] */
    put_instruction(code, "\x8b\x14\xcd", start->value_slots + 4); /* mov edx, the upper half */
    put_instruction(code, "\xb9", start->msr);                     /* mov ecx, msr */
    text_add(&code->bytes, "\x0f\x30");                            /* wrmsr */
    emit_read_probe(code, &start->probe, start->reading_slot);
    emit_reload_scratch(code, start->spill_slots);
    emit_fence(code);
}

const unsigned emit_counter_start_tail = 7; /* rdpmc, two stores, three loads and lfence */
