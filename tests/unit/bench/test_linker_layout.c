/* Linking relaxes jumps across bc_ directives as GNU as does where the directives are its own. */
#include "bench/codegen/linker.h"
#include "host/compiler/compiler.h"
#include "tests/unit/support/unit.h"

#define PROGRAM_COUNT 40
#define BLOCK_COUNT 6

/* One program: with directives that the target expands, and with the assembler's. */
struct sources {
    struct text linked, constant;
    uint64_t seed;
};

static unsigned draw_below(struct sources *sources, unsigned limit)
{
    return (unsigned)(random_next(&sources->seed) % limit);
}

static void add_to_both(struct sources *sources, const char *line)
{
    text_add(&sources->linked, line);
    text_add(&sources->constant, line);
}

static void add_statements(struct sources *sources)
{
    static const char *const references[] = {"jmp label%u\n",
                                             "jnz label%u\n",
                                             "ds jc label%u\n",
                                             "{disp32} jmp label%u\n",
                                             "call label%u\n",
                                             "lea rax, [rip + label%u]\n",
                                             "cmp dword ptr [rip + label%u], 1000\n"};
    char line[64];
    add_to_both(sources, "1: jz 2f\n");
    for (unsigned count = draw_below(sources, 4); count > 0; count--) {
        snprintf(line, sizeof(line), references[draw_below(sources, ARRAY_SIZE(references))],
                 draw_below(sources, BLOCK_COUNT + 1));
        add_to_both(sources, line);
        snprintf(line, sizeof(line), ".fill %u, 1, 0xcc\n", draw_below(sources, 12));
        add_to_both(sources, line);
    }
    add_to_both(sources, "2: jnc 1b\n");
}

static void add_repeat(struct sources *sources, unsigned depth)
{
    unsigned count = draw_below(sources, depth ? 4 : 6);
    text_printf(&sources->linked, "bc_repeat %u\n", count);
    text_printf(&sources->constant, ".rept %u\n", count);
    add_statements(sources);
    for (unsigned i = depth < 2 ? draw_below(sources, 3) : 0; i > 0; i--) {
        /* These jumps cross the inner repeat, within one repetition of the outer. */
        char line[32];
        snprintf(line, sizeof(line), "%u: jc %uf\n", 10 + depth, 20 + depth);
        add_to_both(sources, line);
        add_repeat(sources, depth + 1);
        snprintf(line, sizeof(line), "%u: jmp %ub\n", 20 + depth, 10 + depth);
        add_to_both(sources, line);
    }
    text_add(&sources->linked, "bc_end\n");
    text_add(&sources->constant, ".endr\n");
}

static void generate_program(struct sources *sources)
{
    char label[32];
    for (unsigned block = 0; block < BLOCK_COUNT; block++) {
        snprintf(label, sizeof(label), "label%u:\n", block);
        add_to_both(sources, label);
        add_statements(sources);
        if (draw_below(sources, 3) > 0)
            add_repeat(sources, 0);
    }
    snprintf(label, sizeof(label), "label%u:\n", BLOCK_COUNT);
    add_to_both(sources, label);
}

/* Compiles `text`, passes the kernel through its JSON form, and links `copies` of its body. */
static bool link_source(struct arena *arena, const char *text, uint64_t copies, struct code *code,
                        struct error *error)
{
    struct compiler compiler = {arena, &(struct job){}, .error = error};
    struct source source = {"test.s", text, LANGUAGE_GAS, .directory = "."};
    struct kernel compiled, kernel;
    struct linker linker;
    struct emit_info emit_info = {};
    *code = (struct code){.address = CODE_ADDRESS};
    return compiler_compile_source(&compiler, &source, &compiled) &&
           kernel_read(arena, compiler_serialize_kernel(arena, &compiled), &kernel, error) &&
           linker_init(arena, &linker, &(struct plan_item){.kernel = &kernel}, error) &&
           linker_emit_copies(&linker, copies, code, &emit_info, error);
}

TEST(test_linker_emit_copies_relaxes_jumps_like_gnu_as)
{
    if (strcmp(arch_name, "x86_64") != 0)
        skip();
    for (uint64_t seed = 0; seed < PROGRAM_COUNT; seed++) {
        struct arena arena = {};
        struct sources sources = {.seed = seed};
        struct code actual = {}, expected = {};
        struct error error;
        generate_program(&sources);
        if (!link_source(&arena, sources.linked.data, 2, &actual, &error) ||
            !link_source(&arena, sources.constant.data, 2, &expected, &error))
            fail_msg("seed %lu: %s", seed, error.message);
        assert_int_equal(actual.bytes.length, expected.bytes.length);
        assert_memory_equal(actual.bytes.data, expected.bytes.data, expected.bytes.length);
        text_free(&actual.bytes);
        text_free(&expected.bytes);
        text_free(&sources.linked);
        text_free(&sources.constant);
        arena_free(&arena);
    }
}

TEST(test_linker_emit_copies_rejects_oversized_code_early)
{
    struct arena arena = {};
    struct code code;
    struct error error;
    assert_false(link_source(&arena, "bc_repeat 33\nnop\nbc_end\n", 3000000, &code, &error));
    assert_mentions(error.message, "at most 64 MiB");
    assert_true(code.bytes.length < KiB);
    text_free(&code.bytes);
    arena_free(&arena);
}
