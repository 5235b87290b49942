#include "arch/emit.h"
#include "tests/unit/support/unit.h"

#include <Zydis/Zydis.h>

#define FUSED_SIZE 9 /* dec and jnz */

static size_t count_instructions(const struct text *bytes)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    size_t count = 0;
    for (size_t offset = 0; offset < bytes->length; offset += instruction.length, count++)
        assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
            &decoder, nullptr, bytes->data + offset, bytes->length - offset, &instruction)));
    return count;
}

/* Ends a loop at `address`, and returns where the jump ends. */
static uint64_t end_loop(unsigned model, bool is_subtracted, uint64_t address, size_t instructions)
{
    struct cpu_info cpu = {.vendor = VENDOR_INTEL, .family = 6, .model = model};
    struct code code = {.address = address, .cpu = &cpu};
    emit_loop_end(&code, &(struct loop){.reg = 15, .is_subtracted = is_subtracted}, 0);
    assert_int_equal(count_instructions(&code.bytes), instructions);
    uint64_t end = code_get_pc(&code);
    text_free(&code.bytes);
    return end;
}

TEST(test_emit_loop_end_pads_for_jcc_erratum)
{
    for (uint64_t address = 4096; address < 4096 + 64; address++) {
        uint64_t end = end_loop(0x5e, true, address, 3);
        assert_int_equal((end - FUSED_SIZE) / 32, end / 32);
    }
}

TEST(test_emit_loop_end_without_padding)
{
    assert_int_equal(end_loop(0x5e, false, 24, 2), 24 + FUSED_SIZE);
    assert_int_equal(end_loop(0x6a, true, 24, 2), 24 + FUSED_SIZE);
}
