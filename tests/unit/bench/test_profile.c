/*
 * Tests the pure parts of a profile: debug information, the unwinder, the histograms and the
 * period.
 */
#include "bench/profile/histogram.h"
#include "bench/profile/sampling.h"
#include "tests/unit/support/unit.h"

/* Each function is a call of the next and then a plain instruction. The first is the body. */
#define FUNCTION_COUNT 200
#define INSTRUCTION_SIZE 4
#define CODE_BASE 0x1000
#define STACK_BASE 0x100000
#define STACK_WORDS 4096

enum frame_style { SP_BASED, FP_BASED, UNDESCRIBED, STYLE_COUNT };

static struct arena arena;
static struct debug_info debug_info;
static uint32_t code_offsets[FUNCTION_COUNT * 2 * INSTRUCTION_SIZE];
static uint64_t stack[STACK_WORDS];
static const struct fragment fragments[] = {
    {STAGE_BODY, .size = 2 * INSTRUCTION_SIZE},
    {STAGE_TEXT, .size = (FUNCTION_COUNT - 1) * 2 * INSTRUCTION_SIZE}};
static struct kernel kernel = {.fragments = fragments, .fragment_count = 2};
static const struct region region = {STACK_BASE, sizeof(stack), REGION_DATA,
                                     .view = (uint8_t *)stack};
static const struct unwinder unwinder = {{},
                                         &debug_info,
                                         CODE_BASE,
                                         ARRAY_SIZE(code_offsets),
                                         code_offsets,
                                         0,
                                         2 * INSTRUCTION_SIZE,
                                         .memory = {&region, 1}};

static uint64_t get_return_address(size_t function)
{
    return CODE_BASE + function * 2 * INSTRUCTION_SIZE + INSTRUCTION_SIZE;
}

static void add_function(uint32_t index, struct frame_rule rule)
{
    ARENA_PUSH(&arena, debug_info.functions, debug_info.function_count,
               arena_printf(&arena, "f%u", index));
    ARENA_PUSH(&arena, debug_info.scopes, debug_info.scope_count,
               (struct debug_scope){index, DEBUG_NONE, DEBUG_NONE});
    ARENA_PUSH(&arena, debug_info.lines, debug_info.line_count,
               (struct debug_line){0, index + 1, .text = "\"text\""});
    for (uint32_t half = 0; half < 2; half++)
        ARENA_PUSH(&arena, debug_info.rows, debug_info.row_count,
                   (struct debug_row){
                       (2 * index + half) * INSTRUCTION_SIZE, INSTRUCTION_SIZE, index, index,
                       half ? DEBUG_NONE : (index + 1) % FUNCTION_COUNT, rule, .text = "op"});
}

/* Builds a program and the stack of a thread that is in its function number `depth`. */
static struct interrupted_frame build_call_chain(size_t depth, uint64_t *seed)
{
    arena_free(&arena);
    debug_info = (struct debug_info){};
    ARENA_PUSH(&arena, debug_info.files, debug_info.file_count, "k.c");
    for (uint32_t i = 0; i < ARRAY_SIZE(code_offsets); i++)
        code_offsets[i] = i + 1;
    size_t top = STACK_WORDS;
    struct interrupted_frame state = {.pc = get_return_address(depth)};
    add_function(0, (struct frame_rule){});
    for (uint32_t i = 1; i < FUNCTION_COUNT; i++) {
        enum frame_style style = random_next(seed) % STYLE_COUNT;
        int32_t locals = (int32_t)(random_next(seed) % 8);
        const struct frame_rule rules[STYLE_COUNT] = {{FRAME_SP, 16 + 8 * locals, -8, -16},
                                                      {FRAME_FP, 16, -8, -16}};
        add_function(i, rules[style]);
        if (i > depth)
            continue;
        stack[--top] = get_return_address(i - 1);
        stack[--top] = state.fp;
        state.fp = style == FP_BASED ? STACK_BASE + 8 * top : style == SP_BASED ? 0xbad : state.fp;
        /* Stale return addresses. */
        while (locals-- > 0)
            stack[--top] = get_return_address(i + random_next(seed) % (FUNCTION_COUNT - i));
    }
    state.sp = STACK_BASE + 8 * top;
    return state;
}

TEST(test_unwind_stack_reaches_body_through_mixed_frames)
{
    uint64_t seed = 1;
    for (size_t depth = 0; depth < FUNCTION_COUNT - 1; depth++) {
        struct interrupted_frame frame = build_call_chain(depth, &seed);
        struct call_stack call_stack;
        assert_true(unwind_stack(&unwinder, &frame, &call_stack));
        assert_int_equal(call_stack.depth, MIN(depth + 1, STACK_MAX_DEPTH));
        assert_true(call_stack.is_complete);
        assert_int_equal(call_stack.depth + call_stack.outer_count, depth + 1);
        for (size_t i = 0; i < call_stack.depth; i++)
            assert_int_equal(call_stack.functions[i], depth - i);
        for (size_t i = 0; i < call_stack.outer_count; i++)
            assert_int_equal(call_stack.outer_functions[i], depth - STACK_MAX_DEPTH - i);
    }
}

TEST(test_unwind_stack_uses_link_register_in_leaf)
{
    uint64_t seed = 2;
    struct interrupted_frame frame = build_call_chain(2, &seed);
    frame.lr = frame.pc;
    frame.pc = get_return_address(3);
    for (enum frame_base base = FRAME_UNKNOWN; base <= FRAME_SP; base++) {
        struct call_stack call_stack;
        debug_info.rows[7].frame = (struct frame_rule){.base = base};
        assert_true(unwind_stack(&unwinder, &frame, &call_stack));
        assert_true(call_stack.is_complete);
        assert_memory_equal(call_stack.functions, ((uint32_t[]){3, 2, 1, 0}), 4 * sizeof(uint32_t));
    }
}

TEST(test_unwind_stack_handles_random_registers_and_harness_pc)
{
    uint64_t seed = 3;
    struct call_stack call_stack;
    build_call_chain(100, &seed);
    for (int i = 0; i < 2000; i++) {
        struct interrupted_frame frame = {
            CODE_BASE + random_next(&seed) % ARRAY_SIZE(code_offsets),
            STACK_BASE - 64 + random_next(&seed) % (sizeof(stack) + 128),
            random_next(&seed) >> i % 64, random_next(&seed) % (2 * CODE_BASE)};
        assert_true(unwind_stack(&unwinder, &frame, &call_stack));
        assert_int_equal(call_stack.functions[0], (frame.pc - CODE_BASE) / (2 * INSTRUCTION_SIZE));
    }
    code_offsets[5] = 0;
    assert_false(
        unwind_stack(&unwinder, &(struct interrupted_frame){.pc = CODE_BASE + 5}, &call_stack));
    assert_false(
        unwind_stack(&unwinder, &(struct interrupted_frame){.pc = CODE_BASE - 1}, &call_stack));
}

TEST(test_debug_info_read_round_trip_and_corruption)
{
    uint64_t seed = 4;
    struct interrupted_frame frame = build_call_chain(20, &seed);
    struct text first = {}, second = {};
    debug_info.row_count = 50;
    debug_info.line_count = debug_info.scope_count = debug_info.function_count = 26;
    debug_info_write(&debug_info, &first);
    kernel.debug_info = first.data;
    assert_true(debug_info_read(&arena, &kernel, &debug_info));
    debug_info_write(&debug_info, &second);
    assert_string_equal(first.data, second.data);

    size_t rejected_count = 0;
    for (int i = 0; i < 500; i++) {
        memcpy(second.data, first.data, first.length);
        second.data[random_next(&seed) % first.length] = "0159-,["[i % 7];
        kernel.debug_info = second.data;
        struct call_stack call_stack;
        if (debug_info_read(&arena, &kernel, &debug_info))
            unwind_stack(&unwinder, &frame, &call_stack);
        else
            rejected_count++;
    }
    assert_in_range(rejected_count, 100, 499);
    text_free(&first);
    text_free(&second);

    kernel.debug_info = nullptr;
    assert_true(debug_info_read(&arena, &kernel, &debug_info));
    assert_string_equal(
        debug_info.functions[debug_info_find_row(&debug_info, 2 * INSTRUCTION_SIZE - 1)->scope],
        "bc_body");
    assert_string_equal(
        debug_info.functions[debug_info_find_row(&debug_info, 2 * INSTRUCTION_SIZE)->scope],
        "bc_text");
}

TEST(test_histogram_write_keeps_all_samples_when_frames_overflow)
{
    enum { SAMPLES = 5000 };
    uint64_t seed = 5;
    struct histogram histogram;
    struct text out = {};
    build_call_chain(0, &seed);
    histogram_init(&histogram, &arena, &kernel, &debug_info);
    for (int i = 0; i < SAMPLES; i++) {
        struct call_stack call_stack = {.depth = 3 + random_next(&seed) % 8, .is_complete = i % 9};
        for (size_t k = 0; k < call_stack.depth - 2; k++)
            call_stack.functions[k] = 1 + (uint32_t)(random_next(&seed) % 20);
        call_stack.code_offset = call_stack.functions[0] * 2 * INSTRUCTION_SIZE;
        histogram_add_sample(&histogram, &call_stack);
    }
    assert_int_equal(histogram.frame_count, HISTOGRAM_MAX_FRAMES);
    assert_int_equal(histogram.functions[0].total, SAMPLES);

    json_open(&out, nullptr);
    histogram_write(&histogram, &out);
    json_close(&out);
    const struct json *parts = json_parse(&arena, out.data, out.length);
    assert_int_equal(json_count(parts), 4);
    JSON_EACH (part, parts) {
        int64_t sum = 0, last = SAMPLES;
        JSON_EACH (row, part) {
            assert_true(json_get_integer(row, "samples") <= last);
            sum += last = json_get_integer(row, "samples");
        }
        assert_int_equal(sum, SAMPLES);
    }
    text_free(&out);
}

TEST(test_sampling_jitter_period_avoids_aliasing)
{
    enum { SAMPLES = 20000, PERIOD = 1000 };
    static const uint64_t loops[] = {2, 10, 64, 500, 1000, 1024, 2000, 10000};
    for (size_t i = 0; i < ARRAY_SIZE(loops); i++) {
        uint64_t random = i, position = 0, in_first_half = 0;
        for (int k = 0; k < SAMPLES; k++) {
            uint64_t period = sampling_jitter_period(&random, PERIOD);
            assert_in_range(period, PERIOD / 2, PERIOD * 3 / 2);
            in_first_half += (position += period) % loops[i] < loops[i] / 2;
        }
        assert_in_range(in_first_half, SAMPLES * 49 / 100, SAMPLES * 51 / 100);
        assert_in_range(position / SAMPLES, PERIOD - 10, PERIOD + 10);
    }
}
