#include "arch/fixup.h"
#include "tests/unit/support/unit.h"

#define FIELD_ADDRESS UINT64_C(0x10000ff8)

static bool apply_fixup(enum fixup_kind kind, uint32_t *word, uint64_t value)
{
    return !fixup_apply(kind, (uint8_t *)word, FIELD_ADDRESS, value);
}

/* Covers the entire range, and one step past each end. The other bits must stay set. */
TEST(test_fixup_apply_relative_range)
{
    static const struct {
        enum fixup_kind kind;
        int64_t unit, reach;
        uint64_t high, low;
    } cases[] = {
        {FIXUP_BRANCH_26, 4, 128 << 20, GENMASK(25, 2), GENMASK(1, 0)},
        {FIXUP_BRANCH_19, 4, 1 << 20, GENMASK(23, 7), GENMASK(6, 5)},
        {FIXUP_BRANCH_14, 4, 32 << 10, GENMASK(18, 7), GENMASK(6, 5)},
        {FIXUP_ADR, 1, 1 << 20, GENMASK(23, 5), GENMASK(30, 29)},
        {FIXUP_ADRP, 4096, INT64_C(4) << 30, GENMASK(23, 5), GENMASK(30, 29)},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        int64_t max_steps = cases[i].reach / cases[i].unit, stride = max_steps > 1 << 20 ? 4097 : 1;
        for (int64_t steps = -max_steps - 1; steps <= max_steps;
             steps = steps < -max_steps || steps >= max_steps - 1
                         ? steps + 1
                         : MIN(steps + stride, max_steps - 1)) {
            uint32_t word = UINT32_MAX;
            bool ok = apply_fixup(cases[i].kind, &word,
                                  FIELD_ADDRESS + (uint64_t)(steps * cases[i].unit));
            assert_int_equal(ok, steps >= -max_steps && steps < max_steps);
            uint64_t encoded = FIELD_GET(cases[i].high, word) << 2 | FIELD_GET(cases[i].low, word);
            assert_true(!ok || encoded == ((uint64_t)steps & (uint64_t)(2 * max_steps - 1)));
            assert_int_equal(word | cases[i].high | cases[i].low, UINT32_MAX);
        }
    }
}

TEST(test_fixup_apply_low_12_alignment)
{
    for (unsigned scale = 0; scale <= 4; scale++) {
        for (uint64_t value = 0x20000000; value < 0x20002000; value++) {
            uint32_t word = 0;
            bool aligned = value % BIT(scale) == 0;
            assert_int_equal(apply_fixup(FIXUP_LOW_12 + scale, &word, value), aligned);
            assert_int_equal(word, aligned ? value % 4096 >> scale << 10 : 0);
        }
    }
    assert_false(apply_fixup(FIXUP_BRANCH_26, &(uint32_t){}, FIELD_ADDRESS + 2));
}

TEST(test_fixup_apply_top_move_overflow)
{
    for (unsigned part = 0; part < 3; part++) {
        uint32_t word = 0;
        assert_true(apply_fixup(FIXUP_MOVE_TOP + part, &word, GENMASK(16 * part + 15, 0)));
        assert_int_equal(word, GENMASK(20, 5));
        assert_false(apply_fixup(FIXUP_MOVE_TOP + part, &word, BIT(16 * part + 16)));
        assert_false(apply_fixup(FIXUP_MOVE_TOP + part, &word, UINT64_MAX));
    }
}
