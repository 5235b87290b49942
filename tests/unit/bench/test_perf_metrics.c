/* Tests the emitted reset of PERF_METRICS on Linux, and the detection of an ignored reset. */
#include <sys/mman.h>
#include <unistd.h>

#include "arch/x86_64/calls.h"
#include "bench/measure/perf_metrics.h"
#include "tests/unit/support/unit.h"

TEST(test_emit_restart_reads_descriptor_and_preserves_registers)
{
    static const uint8_t sum[] = {0x48, 0x8d, 0x04, 0x37, 0xc3}; /* lea rax, [rdi + rsi]; ret */
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): code and its data */
    uint64_t *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    int pipe_fds[2] = {-1, -1};
    assert_true(page != MAP_FAILED && pipe(pipe_fds) == 0);
    assert_int_equal(write(pipe_fds[1], &(uint64_t){77}, 8), 8);

    struct code code = {.address = (uintptr_t)(page + 8)};
    uint64_t index = FIELD_PREP(PROBE_RESET_FD, pipe_fds[0] + 1) | RDPMC_METRICS;
    emit_reset_probe(&code, &(struct probe){PROBE_COUNTER, 3, UINT64_MAX}, (uintptr_t)page);
    assert_int_equal(code.bytes.length, 0);
    emit_reset_probe(&code, &(struct probe){PROBE_COUNTER, index, UINT64_MAX}, (uintptr_t)page);
    text_append(&code.bytes, sum, sizeof(sum));
    memcpy(page + 8, code.bytes.data, code.bytes.length);
    assert_int_equal(((uint64_t (*)(uint64_t, uint64_t))(page + 8))(1000, 234), 1234);
    assert_int_equal(page[0], 77);
    text_free(&code.bytes);
}

/* One round with a late start, as after an SMI, is outvoted. */
TEST(test_perf_metrics_check_reset_rejects_slots_that_were_not_reset)
{
    static struct control_block control;
    static struct kernel_memory memory = {.control = &control};
    static struct event event = {.perf_metric = 2};
    static struct measurement m = {.events = &event};
    static struct pass pass = {
        .m = &m,
        .harness = {&memory, .block_count = 2, .probes = {{.mask = UINT64_MAX}}, .probe_count = 2}};
    struct pass_column column = {.metrics_probe = 1};
    /* For each block: the slots and the fractions at its start, and at its end. */
    memcpy(control.log, (uint64_t[]){50, 9, 1020, 0x3300, 52, 9, 2040, 0x6600}, 64);
    perf_metrics_record_round(&pass, &column, 0);
    perf_metrics_record_round(&pass, &column, 0);
    assert_true(perf_metrics_get_count(&pass, &column, 0, 0) == 204 &&
                perf_metrics_get_count(&pass, &column, 0, 1) == 816);
    control.log[4] = 1100;
    perf_metrics_record_round(&pass, &column, 0);
    assert_true(perf_metrics_check_reset(&pass, &column));
    perf_metrics_record_round(&pass, &column, 0);
    assert_false(perf_metrics_check_reset(&pass, &column));
    assert_mentions(event.reason, "not reset");
}
