/* The vector state of a basic block, and the x86-64 code that rewinds its registers. */
#include "arch/x86_64/encode.h"
#include "arch/x86_64/registers.h"
#include "lib/libc.h"

/* Offsets in the FXSAVE or XSAVE area. */
#define STATE_FSW 2
#define STATE_TAGS 4
#define STATE_X87_REGISTERS 32
#define STATE_XMM_REGISTERS 160
#define STATE_XSTATE_BV 512
#define XMM_BYTES (16 * 16)
#define X87_REGISTER_BYTES 16
#define X87_REGISTER_COUNT 8
#define XSTATE_X87_AND_SSE GENMASK(1, 0)

#define MXCSR_DAZ BIT(6)
#define MXCSR_FTZ BIT(15)
#define FSW_TOP GENMASK(13, 11)
/* Invalid operation, denormal operand, division by zero, overflow and underflow. */
#define FSW_ASSISTS GENMASK(4, 0)

const size_t emit_stack_register = RSP;
const unsigned emit_rewind_cycles = 2;

/* K0 cannot mask an instruction, so it holds `pointer`. */
static void fill_mask_registers(uint8_t *state, uint64_t pointer)
{
    enum { CPUID_XSAVE = 0xd, COMPONENT_OPMASK = 5, MASK_REGISTER_COUNT = 8 };
    /* The offset depends on the vendor, and CPUID is slow in a guest. */
    static uint32_t offset;
    uint32_t enabled_components;
    __asm__ volatile("xgetbv" : "=a"(enabled_components) : "c"(0) : "edx");
    if (!(enabled_components & BIT(COMPONENT_OPMASK)))
        return;
    if (!offset)
        offset = x86_cpuid(CPUID_XSAVE, COMPONENT_OPMASK).ebx;
    memset(state + offset, 0xff, MASK_REGISTER_COUNT * sizeof(pointer));
    memcpy(state + offset, &pointer, sizeof(pointer));
    state[STATE_XSTATE_BV] |= BIT(COMPONENT_OPMASK);
}

/* Half of the x87 stack holds 1.0, so that a block can both pop and push. */
static void fill_x87_stack(uint8_t *state)
{
    enum { DEPTH = X87_REGISTER_COUNT / 2, EXPONENT_BIAS = 0x3fff };
    static const uint64_t one[] = {BIT(63), EXPONENT_BIAS};
    for (size_t i = 0; i < DEPTH; i++)
        memcpy(state + STATE_X87_REGISTERS + i * X87_REGISTER_BYTES, one, sizeof(one));
    memcpy(state + STATE_FSW, &(uint16_t){FIELD_PREP(FSW_TOP, X87_REGISTER_COUNT - DEPTH)}, 2);
    state[STATE_TAGS] = GENMASK(X87_REGISTER_COUNT - 1, X87_REGISTER_COUNT - DEPTH);
}

/* The upper halves of the vector registers stay zero: otherwise SSE code would have to merge them.
 */
void emit_init_block_state(uint8_t *state, const struct cpu_info *cpu, uint64_t pointer,
                           bool has_setup)
{
    emit_init_state(state);
    memcpy(state + STATE_MXCSR, &(uint32_t){MXCSR_DEFAULT | MXCSR_DAZ | MXCSR_FTZ}, 4);
    for (size_t offset = 0; offset < XMM_BYTES; offset += sizeof(pointer))
        memcpy(state + STATE_XMM_REGISTERS + offset, &pointer, sizeof(pointer));
    state[STATE_XSTATE_BV] = XSTATE_X87_AND_SSE;
    if (cpu_has_feature(cpu, "xsave"))
        fill_mask_registers(state, pointer);
    if (!has_setup)
        fill_x87_stack(state);
}

bool emit_has_assists(const uint8_t *state)
{
    return state[STATE_FSW] & FSW_ASSISTS;
}

void emit_store_stack_pointer(struct code *code, uint64_t slots)
{
    put_slot_access(code, MOV_STORE, RSP, slots + 8 * RSP);
}

/* No CPU treats `and` with 0 as an idiom that breaks the dependency. */
void emit_rewind_registers(struct code *code, uint32_t mask, uint64_t slots)
{
    enum { OR_LOAD = 0x0b };
    for (int reg = 0; reg < REGISTER_COUNT; reg++, slots += 8) {
        if (!(mask & BIT(reg)))
            continue;
        BYTES(code, reg > RDI ? REX_W | REX_B : REX_W, 0x83, (uint8_t)(0xe0 + (reg & 7)), 0);
        put_slot_access(code, OR_LOAD, reg, slots);
    }
}
