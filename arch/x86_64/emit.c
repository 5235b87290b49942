/* Emits the x86-64 code that initializes, saves and copies state. */
#include "arch/x86_64/calls.h"
#include "arch/x86_64/encode.h"
#include "lib/libc.h"

/*
 * Offsets in the FXSAVE or XSAVE area. Its last slot, beyond XSAVE's reach, has the initial flags.
 */
#define STATE_FCW 0
#define STATE_RFLAGS (EMIT_STATE_SIZE - 8)
#define FCW_DEFAULT 0x037f
/* x87, SSE, AVX, AVX-512, AMX and APX. Not PKRU, which is the operating system's. */
#define XSAVE_COMPONENTS 0xe00e7

#define CACHE_LINE 64

/* Adds a register, since newer cores fold a chain of immediate adds at zero latency. */
const struct instruction_chain emit_add_chain = {(const uint8_t[]){0x48, 0x01, 0xf0}, 3,
                                                 R15}; /* rax, rsi */
const struct instruction_chain emit_multiply_chain = {(const uint8_t[]){0x0f, 0xaf, 0xc0}, 3,
                                                      R15}; /* eax */
const struct instruction_chain emit_nop_chain = {(const uint8_t[]){0x0f, 0x1f, 0x00}, 3, R15};

const size_t emit_code_alignment = 1;

/*
 * The rates are InstLatx64's for three-byte NOPs, and the dispatch widths of Zen 3 and later. AVX2
 * excludes the narrow Atom cores, and GFNI selects Ice Lake, Gracemont and their successors.
 */
double emit_get_min_nop_rate(const struct cpu_info *cpu)
{
    enum { KNIGHTS_LANDING = 0x57, KNIGHTS_MILL = 0x85, ZEN = 0x17, ZEN_3 = 0x19, ZEN_5 = 0x1a };
    if (cpu->vendor == VENDOR_AMD && cpu->family >= ZEN_5)
        return 7;
    if (cpu->vendor == VENDOR_AMD && cpu->family >= ZEN)
        return cpu->family == ZEN_3 ? 6 : 4;
    bool is_xeon_phi =
        cpu->family == 6 && (cpu->model == KNIGHTS_LANDING || cpu->model == KNIGHTS_MILL);
    if (cpu->vendor != VENDOR_INTEL || !cpu_has_feature(cpu, "avx2") || is_xeon_phi)
        return 0;
    if (cpu_has_feature(cpu, "amx_tile"))
        return 5.4;
    return cpu_has_feature(cpu, "gfni") ? 5 : 4;
}

void emit_jump(struct code *code, uint64_t target)
{
    BYTES(code, 0xe9);
    put_displacement(code, target);
}

void emit_call(struct code *code, uint64_t target)
{
    BYTES(code, 0xe8);
    put_displacement(code, target);
}

void emit_set_thread_pointer(struct code *code)
{
    if (!code->thread_pointer)
        return;
    put_immediate(code, RAX, LINUX_ARCH_PRCTL);
    put_immediate(code, RDI, LINUX_ARCH_SET_FS);
    put_immediate(code, RSI, code->thread_pointer);
    BYTES(code, 0x0f, 0x05); /* syscall */
}

void emit_trap(struct code *code)
{
    BYTES(code, 0x0f, 0x0b);
}

/* The multi-byte NOPs that Intel and AMD both recommend. */
void emit_nops(struct code *code, size_t size)
{
    static const char *const forms[] = {
        "\x90",
        "\x66\x90",
        "\x0f\x1f\x00",
        "\x0f\x1f\x40\x00",
        "\x0f\x1f\x44\0\0",
        "\x66\x0f\x1f\x44\0\0",
        "\x0f\x1f\x80\0\0\0\0",
        "\x0f\x1f\x84\0\0\0\0\0",
    };
    for (size_t length; size > 0; size -= length) {
        length = MIN(size, ARRAY_SIZE(forms));
        text_append(&code->bytes, forms[length - 1], length);
    }
}

void emit_init_state(uint8_t *state)
{
    memcpy(state + STATE_FCW, &(uint16_t){FCW_DEFAULT}, 2);
    memcpy(state + STATE_MXCSR, &(uint32_t){MXCSR_DEFAULT}, 4);
}

/* XSAVE and XRSTOR act on those of the requested components that XCR0 enables. */
static void put_state_transfer(struct code *code, bool save, uint64_t state)
{
    enum { FXSAVE, FXRSTOR, XSAVE = 4, XRSTOR };
    int extended = save ? XSAVE : XRSTOR;
    int legacy = save ? FXSAVE : FXRSTOR;
    put_immediate(code, RAX, XSAVE_COMPONENTS);
    put_immediate(code, RDX, 0);
    BYTES(code, REX_W, 0x0f, 0xae);
    put_address(code, cpu_has_feature(code->cpu, "xsave") ? extended : legacy, state);
}

void emit_save_state(struct code *code, uint64_t state)
{
    put_state_transfer(code, true, state);
}

void emit_reset_registers(struct code *code, uint64_t state, const uint64_t areas[EMIT_AREAS])
{
    const uint64_t values[REGISTER_COUNT] = {
        [RSP] = areas[0], [RBP] = areas[1], [RSI] = areas[2], [RDI] = areas[3], [R14] = areas[4],
    };
    put_immediate(code, RSP, state + STATE_RFLAGS);
    BYTES(code, 0x9d); /* popf */
    put_state_transfer(code, false, state);
    for (int reg = 0; reg < REGISTER_COUNT; reg++)
        put_immediate(code, reg, values[reg]);
}

void emit_store_result(struct code *code, uint64_t slot)
{
    put_slot_access(code, MOV_STORE, RAX, slot);
}

/* Loads or stores each register of `mask` at the slot whose index is its number. */
static void put_registers(struct code *code, uint8_t opcode, uint64_t mask, uint64_t slots)
{
    for (int reg = 0; reg < REGISTER_COUNT; reg++, slots += 8)
        if (mask & BIT(reg))
            put_slot_access(code, opcode, reg, slots);
}

void emit_store_registers(struct code *code, uint64_t slots)
{
    put_registers(code, MOV_STORE, ~BIT(RSP), slots);
}

void emit_load_registers(struct code *code, uint32_t mask, uint64_t slots)
{
    put_registers(code, MOV_LOAD, mask, slots);
}

void emit_copy(struct code *code, uint64_t destination, uint64_t source, uint64_t size)
{
    BYTES(code, REX_W, 0x89, 0xf0, REX_W, 0x89, 0xfa); /* mov rax, rsi; mov rdx, rdi */
    put_immediate(code, RSI, source);
    put_immediate(code, RDI, destination);
    put_immediate(code, RCX, size / 8);
    BYTES(code, 0xfc, 0xf3, REX_W, 0xa5);              /* cld; rep movsq */
    BYTES(code, REX_W, 0x89, 0xc6, REX_W, 0x89, 0xd7); /* mov rsi, rax; mov rdi, rdx */
}

void emit_spill_scratch(struct code *code, uint64_t slots)
{
    put_registers(code, MOV_STORE, GENMASK(RDX, RAX), slots);
}

void emit_reload_scratch(struct code *code, uint64_t slots)
{
    put_registers(code, MOV_LOAD, GENMASK(RDX, RAX), slots);
}

void emit_fence(struct code *code)
{
    BYTES(code, 0x0f, 0xae, 0xe8); /* lfence */
}

void emit_memory_barrier(struct code *code)
{
    BYTES(code, 0x0f, 0xae, 0xf0); /* mfence */
}

void emit_cache_flush(struct code *code, uint64_t address, uint64_t size)
{
    put_immediate(code, RAX, address);
    put_immediate(code, RCX, size / CACHE_LINE);
    uint64_t top = code_get_pc(code);
    if (cpu_has_feature(code->cpu, "clflushopt"))
        BYTES(code, 0x66);
    BYTES(code, 0x0f, 0xae, 0x38);              /* clflush [rax] */
    BYTES(code, REX_W, 0x8d, 0x40, CACHE_LINE); /* lea rax, [rax + 64] */
    uint8_t displacement = (uint8_t)(top - (code_get_pc(code) + 2));
    BYTES(code, 0xe2, displacement); /* loop, which leaves the flags alone */
}

void emit_clear_slot(struct code *code, uint64_t slot)
{
    put_slot_access(code, 0xc7, 0, slot);
    put_u32(code, 0);
}

void emit_increment_slot(struct code *code, uint64_t slot)
{
    put_slot_access(code, MOV_LOAD, RAX, slot);
    BYTES(code, REX_W, 0x8d, 0x40, 1); /* lea rax, [rax + 1] */
    put_slot_access(code, MOV_STORE, RAX, slot);
}

void emit_add_slot(struct code *code, uint64_t source_slot, uint64_t sum_slot)
{
    put_slot_access(code, MOV_LOAD, RAX, source_slot);
    put_slot_access(code, MOV_LOAD, RCX, sum_slot);
    BYTES(code, REX_W, 0x8d, 0x04, 0x08); /* lea rax, [rax + rcx] */
    put_slot_access(code, MOV_STORE, RAX, sum_slot);
}

void emit_append_slots(struct code *code, uint64_t slots, size_t count, uint64_t cursor_slot)
{
    put_immediate(code, RSI, slots);
    put_slot_access(code, MOV_LOAD, RDI, cursor_slot);
    put_immediate(code, RCX, count);
    BYTES(code, 0xfc, 0xf3, REX_W, 0xa5); /* cld; rep movsq */
    put_slot_access(code, MOV_STORE, RDI, cursor_slot);
}

void emit_append_element(struct code *code, uint64_t slot, const struct bounded_array *array)
{
    put_slot_access(code, MOV_LOAD, RAX, array->length_slot);
    BYTES(code, REX_W, 0x8d, 0x88); /* lea rcx, [rax - capacity] */
    put_u32(code, -array->capacity);
    size_t branch = put_branch_if_rcx_zero(code);
    put_slot_access(code, MOV_LOAD, RDX, slot);
    BYTES(code, REX_W, MOV_STORE, 0x14, 0xc5); /* mov [rax * 8 + address], rdx */
    put_u32(code, array->address);
    emit_increment_slot(code, array->length_slot);
    resolve_branch(code, branch);
}
