/* The guard against a loop of resets, with a UEFI variable that is a buffer. */
#include "boot/efi/variable.h"
#include "boot/run/reset_guard.h"
#include "tests/unit/support/unit.h"

#define IDENTITY 7

static struct reset_state variable;
static bool variable_exists;
static size_t write_count;
static struct reset_state *memory_copy;

bool variable_read(const uint16_t *, void *value, size_t size)
{
    if (variable_exists)
        memcpy(value, &variable, size);
    return variable_exists;
}

bool variable_write(const uint16_t *, bool persistent, const void *value, size_t size)
{
    memcpy(&variable, value, size);
    write_count++;
    return variable_exists = persistent;
}

void variable_delete(const uint16_t *)
{
    variable_exists = false;
}

enum boot_result { BOOT_RESET, BOOT_FINISHED, BOOT_REJECTED };

/* Bit N of `reset_mask` is set if measuring index N resets the machine. */
static enum boot_result simulate_boot(uint64_t identity, size_t result_count, uint64_t reset_mask)
{
    struct reset_guard guard;
    struct error error;
    bool may_start = reset_guard_open(&guard, identity, result_count, memory_copy, &error);
    for (size_t index = 0; may_start && index < result_count; index++) {
        bool resets = index < 64 && reset_mask & BIT(index);
        if (!reset_guard_begin_step(&guard, index))
            assert_true(resets);
        else if (resets)
            return BOOT_RESET;
    }
    reset_guard_close(&guard);
    assert_false(variable_exists);
    return may_start ? BOOT_FINISHED : BOOT_REJECTED;
}

TEST(test_reset_guard_writes_once_without_reset)
{
    write_count = 0;
    assert_int_equal(simulate_boot(IDENTITY, 500, 0), BOOT_FINISHED);
    assert_int_equal(write_count, 1);
}

TEST(test_reset_guard_skips_only_resetting_indices)
{
    uint64_t seed = 13;
    for (int round = 0; round < 500; round++) {
        uint64_t reset_mask = random_next(&seed) >> round % 64 | BIT(round % 64);
        int reset_count = __builtin_popcountll(reset_mask), boot_count = 1;
        enum boot_result result;
        while ((result = simulate_boot(IDENTITY, 64, reset_mask)) == BOOT_RESET)
            assert_true(++boot_count <= reset_count + 2);
        assert_int_equal(result,
                         reset_count <= RESET_GUARD_MAX_SKIPPED ? BOOT_FINISHED : BOOT_REJECTED);
    }
}

TEST(test_reset_guard_rejects_long_plan_at_third_boot)
{
    write_count = 0;
    assert_int_equal(simulate_boot(IDENTITY, RESET_GUARD_MAX_TRACKED + 1, BIT(60)), BOOT_RESET);
    assert_int_equal(simulate_boot(IDENTITY, RESET_GUARD_MAX_TRACKED + 1, BIT(60)), BOOT_RESET);
    assert_int_equal(simulate_boot(IDENTITY, RESET_GUARD_MAX_TRACKED + 1, BIT(60)), BOOT_REJECTED);
    assert_int_equal(write_count, 2);
}

TEST(test_reset_guard_ignores_state_of_other_plan)
{
    assert_int_equal(simulate_boot(IDENTITY, 3, BIT(1)), BOOT_RESET);
    assert_int_equal(simulate_boot(IDENTITY, 3, BIT(1)), BOOT_RESET);
    assert_int_equal(simulate_boot(IDENTITY + 1, 3, 0), BOOT_FINISHED);
}

TEST(test_reset_guard_falls_back_to_memory_copy)
{
    struct reset_state memory;
    memory_copy = memset(&memory, 0xa5, sizeof(memory));
    for (int i = 0; i < 6; i++) {
        variable_exists = false;
        assert_int_equal(simulate_boot(IDENTITY, 3, BIT(1)),
                         i % 3 < 2 ? BOOT_RESET : BOOT_FINISHED);
    }
    memory_copy = nullptr;
}
