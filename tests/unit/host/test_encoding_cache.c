/* Compares the encodings that a session takes from its cache with those of GNU as. */
#include "host/compiler/compiler.h"
#include "host/compiler/isa/encoding_cache.h"
#include "tests/unit/support/unit.h"

static struct kernel compile_snippet(struct arena *arena, const char *text, bool is_session)
{
    const struct job job = {.session.id = is_session};
    struct error error;
    struct kernel kernel;
    struct compiler compiler = {arena, &job, .error = &error};
    struct snippet snippet = {"test", {{STAGE_BODY, "-a", .text = text}}, 1, .kernel = &kernel};
    if (!compiler_compile_snippets(&compiler, &snippet, 1))
        fail_msg("%s", error.message);
    return kernel;
}

static bool is_cached(const char *text)
{
    SCOPED_TEXT bytes = {};
    return encoding_cache_find(text, &bytes);
}

static void assert_same_kernel(struct arena *arena, const char *text)
{
    struct kernel expected = compile_snippet(arena, text, false);
    struct kernel actual = compile_snippet(arena, text, true);
    assert_string_equal(compiler_serialize_kernel(arena, &actual),
                        compiler_serialize_kernel(arena, &expected));
}

struct statement_form {
    const char *format;
    int64_t min, max;
};

/* Appends a statement for each value of `form` that is `distance` from a signed power of two. */
static void add_statements(struct arena *arena, const struct statement_form *form, int64_t distance,
                           bool needs_cached, struct text *out)
{
    for (int i = 0; i < 2 * 41; i++) {
        int64_t value = (i % 2 ? -1 : 1) * (int64_t)BIT(i / 2) + distance;
        const char *statement = arena_printf(arena, form->format, value, value);
        if (value >= form->min && value <= form->max && (!needs_cached || is_cached(statement)))
            text_printf(out, "%s; ", statement);
    }
}

TEST(test_cached_statements_match_assembler_at_every_boundary)
{
    static const struct statement_form forms[] = {
        {"add rax, %ld", INT32_MIN, INT32_MAX},
        {"add ebx, %ld", INT32_MIN, UINT32_MAX},
        {"and cx,%ld", INT16_MIN, UINT16_MAX},
        {"test al, %ld", INT8_MIN, UINT8_MAX},
        {"mov r9, %ld", INT64_MIN, INT64_MAX},
        {"shl rdx, %ld", 0, 255},
        {"push %ld", INT32_MIN, INT32_MAX},
        {"imul rax, [r14 + 8*rbx %+ld], %ld", INT32_MIN, INT32_MAX},
        {"lock add qword [rbp%+ld], %ld", INT32_MIN, INT32_MAX},
        {"lea eax, [ebx + 0x%lx]", 0, UINT32_MAX},
        {"vaddps ymm1, ymm2, [r13%+ld]", INT32_MIN, INT32_MAX},
        {"vaddps zmm1, zmm2, [rsi%+ld]", -70000, 70000},
        {"vpblendvb ymm0, ymm1, %ld[rdi], ymm4", 0, 4096},
        {"add rax, 4*3 and %ld", 0, 15},
    };
    static const int64_t distances[] = {0, -1, 1, -129, -128, -127, 3};
    SCOPED_ARENA storage = {};
    struct arena *arena = &storage;
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        SCOPED_TEXT first = {}, others = {};
        add_statements(arena, &forms[i], 4, false, &first);
        add_statements(arena, &forms[i], -64, false, &first);
        compile_snippet(arena, first.data, true);
        for (size_t j = 0; j < ARRAY_SIZE(distances); j++)
            add_statements(arena, &forms[i], distances[j], true, &others);
        assert_true(others.length > 0 && is_cached(others.data));
        assert_same_kernel(arena, others.data);
    }
}

TEST(test_cache_serves_new_constants_and_no_other_statement)
{
    SCOPED_ARENA storage = {};
    struct arena *arena = &storage;
    compile_snippet(arena, "sub rsi, 1000\n mov rcx, [r14 + 4096]", true);
    assert_true(is_cached("mov rcx, [r14 + 8000];sub rsi, 0x3ff;"));
    assert_false(is_cached("sub rsi, 100") || is_cached("sub rdi, 1000"));

    static const char *const unsuitable[] = {"1: jnz 1b", "finit; nop", ".byte 144", "rep; movsb"};
    for (size_t i = 0; i < ARRAY_SIZE(unsuitable); i++) {
        assert_same_kernel(arena, unsuitable[i]);
        assert_false(is_cached(unsuitable[i]));
    }
}
