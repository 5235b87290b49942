/* Tests kernel serialization, the choice of a loop register, and nanoBench's config lines. */
#include "host/compiler/compiler.h"
#include "host/nanobench/nanobench.h"
#include "tests/unit/support/unit.h"

static const char full_featured_source[] =
    "bc_about \"all \\303\\251\"; bc_param n, 1..4; bc_buffer b, n * 4K;"
    "bc_output o, ticks; bc_expect cycles, -0.5, 2; bc_work n, byte;"
    "bc_requires sse2; bc_survey; bc_once; bc_set rax, b - 8; bc_body;"
    "1: bc_repeat n; bc_pause; call f; bc_resume; bc_end; jc 1b;"
    "bc_text; f: mov [rip + o], rax; add rax, offset n; ret";

static struct kernel compile_snippet(struct arena *arena, const char *text)
{
    static const struct job job;
    struct error error;
    struct kernel kernel;
    struct compiler compiler = {arena, &job, .error = &error};
    struct snippet snippet = {"test", {{STAGE_BODY, "-a", .text = text}}, 1, .kernel = &kernel};
    if (!compiler_compile_snippets(&compiler, &snippet, 1))
        fail_msg("%s", error.message);
    return kernel;
}

TEST(test_kernel_read_round_trips_serialized_kernel)
{
    struct arena *arena = *state;
    struct kernel kernel = compile_snippet(arena, full_featured_source), copy;
    const char *code = compiler_serialize_kernel(arena, &kernel);
    struct error error;
    assert_true(kernel_read(arena, code, &copy, &error));
    assert_string_equal(compiler_serialize_kernel(arena, &copy), code);
    assert_string_equal(copy.description, "all \303\251");
    assert_string_equal(copy.buffers[0].align, "4K");
    assert_true(copy.is_survey && !copy.is_single && copy.expectations[0].low == -0.5);
    assert_int_equal(copy.fragments[0].stage, STAGE_ONCE);
    assert_int_equal(copy.fragments[0].fixups[0].target, TARGET_BUFFER);
    assert_int_equal(copy.fragments[0].fixups[0].addend, -8);
    assert_int_equal(copy.fragments[copy.outputs[0].fragment_index].stage, STAGE_DATA);
}

TEST(test_kernel_read_rejects_bad_indices_and_offsets)
{
    static const char *const fragments[] = {
        "{\"stage\":\"other\"}",
        "{\"stage\":\"body\"},{\"stage\":\"init\"}",
        "{\"stage\":\"body\",\"bytes\":\"!\"}",
        "{\"stage\":\"body\",\"zeros\":8}",
        "{\"stage\":\"data\",\"zeros\":-1}",
        "{\"stage\":\"data\",\"zeros\":2e8},{\"stage\":\"data\",\"zeros\":2e8}",
        "{\"stage\":\"body\",\"repeat\":\"2\"}",
        ("{\"stage\":\"body\",\"repeat\":\"2\",\"span\":2},"
         "{\"stage\":\"body\",\"repeat\":\"2\",\"span\":2},{\"stage\":\"body\"}"),
        "{\"stage\":\"body\",\"fixed\":true,\"address\":\"2M\"}",
        "{\"stage\":\"text\",\"fixed\":true}",
        "{\"stage\":\"body\",\"repeat\":\"2\",\"span\":2}",
        "{\"stage\":\"body\",\"repeat\":\"2\",\"span\":2},{\"stage\":\"check\"}",
        "{\"stage\":\"body\",\"bytes\":\"AAAAAA\",\"fixups\":[{}]}",
        "{\"stage\":\"body\",\"bytes\":\"AAAAAA\",\"fixups\":[{\"kind\":1,\"at\":1}]}",
        "{\"stage\":\"body\",\"bytes\":\"AAAAAA\",\"fixups\":[{\"kind\":1,\"to\":1}]}",
        "{\"stage\":\"body\",\"bytes\":\"AAAAAA\",\"fixups\":[{\"kind\":1,\"index\":1}]}",
        "{\"stage\":\"init\"},{\"stage\":\"body\",\"bytes\":\"AAAAAA\",\"fixups\":[{\"kind\":1}]}",
    };
    const char *format = "{\"name\":\"k\",\"arch\":\"x86_64\",\"pieces\":[%s]}";
    struct kernel kernel;
    struct error error;
    const char *valid_fragment =
        "{\"stage\":\"body\",\"bytes\":\"AAAAAA\",\"fixups\":[{\"kind\":1}]}";
    assert_true(kernel_read(*state, arena_printf(*state, format, valid_fragment), &kernel, &error));
    for (size_t i = 0; i < ARRAY_SIZE(fragments); i++)
        if (kernel_read(*state, arena_printf(*state, format, fragments[i]), &kernel, &error))
            fail_msg("accepted %s", fragments[i]);
}

TEST(test_kernel_read_keeps_corrupted_code_in_bounds)
{
    struct kernel kernel = compile_snippet(*state, full_featured_source);
    const char *code = compiler_serialize_kernel(*state, &kernel);
    size_t length = strlen(code), accepted_count = 0;
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct arena arena = {};
        struct error error;
        char *corrupted = arena_copy(&arena, code, length);
        corrupted[random_next(&seed) % length] = "0123456789-e\",A"[random_next(&seed) % 15];
        bool valid = kernel_read(&arena, corrupted, &kernel, &error);
        accepted_count += valid;
        for (size_t p = 0; valid && p < kernel.fragment_count; p++) {
            const struct fragment *fragment = &kernel.fragments[p];
            for (size_t f = 0; f < fragment->fixup_count; f++)
                assert_true(fragment->fixups[f].offset + fixup_get_size(fragment->fixups[f].kind) <=
                            fragment->size);
            assert_true(!fragment->repeat || p + fragment->span <= kernel.fragment_count);
        }
        arena_free(&arena);
    }
    assert_in_range(accepted_count, 1, 4999);
}

TEST(test_choose_loop_register_avoids_used_registers_and_flags)
{
    static const struct {
        const char *text;
        int expected;
    } cases[] = {
        {"imul rax, rax", 15},
        {"mov r15b, 1", 13},
        {"mov rax, [r15 + r13 * 2]", 12},
        {"nop; bc_init; mov r15, 1", 13},
        {"adc rax, rbx", 15},
        {"adox rax, rbx", -1},
        {"cmovz rax, rbx; test rax, rax", -1},
        {"test rax, rax; cmovz rax, rbx", 15},
        {"shl rax, cl; setz al", -1},
        {"imul rax, rax; setz al", -1},
        {"pushfq; pop rax", -1},
        {"1: add rax, 1; jc 2f; dec rcx; jnz 1b; 2:", 15},
        {"jc 1f; test rax, rax; 1: setz al", -1},
        {"bc_repeat 0; test rax, rax; bc_end; setz al", -1},
        {"call f; bc_text; f: setz al; ret", -1},
        {"call f; bc_text; f: ret", 15},
        {"bc_pause; nop; bc_resume", 15},
        {"syscall", -1},
        {"int 0x80", -1},
        {"call rax", -1},
        {".byte 0x06", -1},
        {"jmp .+3; mov eax, 0x90ffff41", -1},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        int actual = compile_snippet(*state, cases[i].text).loop_register;
        if (actual != cases[i].expected)
            fail_msg("%s: %d", cases[i].text, actual);
    }
}

TEST(test_inspect_fragment_does_not_count_markers)
{
    struct kernel kernel = compile_snippet(*state, "nop; bc_pause; add rax, 1000; bc_resume");
    assert_int_equal(kernel.fragments[0].instruction_count, 2);
    assert_int_equal(kernel.fragments[0].fixup_count, 2);
    assert_int_equal(kernel.fragments[0].fixups[0].kind, FIXUP_PAUSE);
    assert_int_equal(kernel.fragments[0].fixups[1].offset, 15);
}

TEST(test_nanobench_events_convert_config_lines)
{
    static const char *const cases[][2] = {
        {"C0.01.CMSK=010.INV.CTR=0 X", "cpu/event=0xc0,umask=0x1,cmask=0x8,inv,counter=0x0/"},
        {"1C7.ff.edg.AnyT.TakenAlone", "cpu/event=0x1c7,umask=0xff,edge,any,alone/"},
        {"CD.01.MSR_3F6H=16\tX", "cpu/event=0xcd,umask=0x1,ldlat=0x10/"},
        {"C6.01.MSR_PF=0x11", "cpu/event=0xc6,umask=0x1,frontend=0x11/"},
        {"BB.01.MSR_RSP1=0x3F803C0001", "cpu/event=0xbb,umask=0x1,offcore_rsp=0x3f803c0001/"},
        {"msr_611 X", "msr/0x611/"},
        {"msr_0xE01=0x20000000.msr_700=8 msr_706 X", "msr/0x706,0xe01=0x20000000,0x700=0x8/"},
        {"C0", nullptr},
        {"C0.0G", nullptr},
        {"C0.00.", nullptr},
        {"C0.00.CMSK", nullptr},
        {"C0.00.CMSK=09", nullptr},
        {"C0.00.INV=0", nullptr},
        {"msr_700=1", nullptr},
        {"msr_70G X", nullptr},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *line = cases[i][0];
        struct text event = {};
        struct error error;
        bool valid = (*line == 'm' ? nanobench_parse_msr_event
                                   : nanobench_parse_counter_event)(&line, &event, &error);
        assert_string_equal(valid ? event.data : cases[i][0], cases[i][cases[i][1] != nullptr]);
        text_free(&event);
    }
}

static int set_up(void **state)
{
    static struct arena arena;
    *state = &arena;
    return 0;
}

static int tear_down(void **state)
{
    arena_free(*state);
    return 0;
}

FIXTURES(.set_up_group = set_up, .tear_down_group = tear_down)
