#include "bench/options/job_hash.h"
#include "bench/options/option_parser.h"
#include "bench/options/option_table.h"
#include "bench/plan/plan.h"
#include "bench/syntax/argv.h"
#include "lib/unicode.h"
#include "tests/unit/support/unit.h"

static struct job job;
static struct option_parser parser;
static struct error error;

static bool parse_bytes(unsigned context, const void *bytes, size_t size)
{
    job_free(&job);
    job_init(&job, context);
    parser = (struct option_parser){.job = &job};
    return option_parse_text(&parser, "f", bytes, size, &error);
}

static bool parse_text(const char *text)
{
    return parse_bytes(CONTEXT_RUN, text, strlen(text));
}

static void assert_rejected(const char *text, const char *expected)
{
    assert_false(parse_text(text));
    assert_mentions(error.message, expected);
}

TEST(test_option_parse_text_accepts_every_syntax)
{
    assert_true(
        parse_text("-anop --UNROLL=1K --format Json -e branches,cpu/event=0x3c,umask=0/ -e r01a3"));
    assert_string_equal(job.requests[0].text, "nop");
    assert_true(job.measure.unroll == 1024 && job.output.format == FORMAT_JSON &&
                job.measure.loop_count == AUTOMATIC);
    assert_int_equal(job.measure.events.count, 3);
    assert_string_equal(job.measure.events.items[1], "cpu/event=0x3c,umask=0/");
}

TEST(test_option_parse_text_reports_line_and_cause)
{
    assert_rejected("\r\n# note\r\n--unrol 4",
                    "f:3: there is no option --unrol; did you mean --unroll?");
    assert_rejected("--unroll 0", "from 1 to 1000000");
    assert_rejected("--align 48", "not a power of two");
    assert_rejected("--format", "--format takes table|json|csv");
    assert_rejected("--raw=1", "takes no value");
    assert_rejected("--then exit", "no meaning for this command");
    assert_rejected("\n-a 'nop\n", "f:2: a quotation mark is never closed");
    assert_rejected("--timeout nan", "not a number of seconds");
    assert_rejected("-p size", "NAME=VALUES");
    assert_rejected("-p n=1..1G", "at most 100000 values");
    assert_rejected("-p n=0..8*2", "never reach");
}

TEST(test_option_parse_text_accepts_any_encoding)
{
    static const char utf16[] = "\xff\xfe-\0a\0 \0'\0x\0\r\0\n\0y\0'\0\r\0\n\0";
    static const char *const texts[] = {"-a 'x\ny'", "\xef\xbb\xbf\r\n-a\t\"x\r\ny\" # c\r\n\x1a",
                                        "-a\xc2\xa0\xe2\x80\x9cx\ry\xe2\x80\x9d"};
    for (size_t i = 0; i <= ARRAY_SIZE(texts); i++) {
        assert_true(i < ARRAY_SIZE(texts) ? parse_text(texts[i])
                                          : parse_bytes(CONTEXT_RUN, utf16, sizeof(utf16) - 1));
        assert_int_equal(job.request_count, 1);
        assert_string_equal(job.requests[0].text, "x\ny");
    }
}

TEST(test_argv_quote_round_trips)
{
    static const uint32_t letters[] = {'a', ' ', '\'', '"', '#', '\\', '\n', 0xa0, 0x201c, 0x2019};
    uint64_t seed = 7;
    for (int i = 0; i < 2000; i++) {
        struct text argument = {};
        struct text quoted = {};
        for (uint64_t n = random_next(&seed) % 8; n > 0; n--)
            utf8_append(&argument, letters[random_next(&seed) % ARRAY_SIZE(letters)]);
        argv_append_quoted(&quoted, text_string(&argument), '\n');
        struct argv argv;
        assert_true(argv_split(&job.arena, "f", quoted.data, quoted.length, &argv, &error));
        assert_int_equal(argv.count, 1);
        assert_string_equal(argv.items[0], text_string(&argument));
        text_free(&argument);
        text_free(&quoted);
    }
}

static uint64_t get_plan_hash(void)
{
    struct plan plan;
    assert_true(plan_build(&plan, &job, &error));
    plan_free(&plan);
    return plan.hash;
}

TEST(test_job_serialize_round_trips)
{
    struct text text = {};
    assert_true(
        parse_text("memory/latency -p size=4K..16K*2 -e branches --loop 3 --raw --on qemu"));
    uint64_t hash = get_plan_hash();
    job_serialize(&job, &text);
    assert_true(parse_bytes(CONTEXT_TARGET, text.data, text.length));
    assert_int_equal(get_plan_hash(), hash);
    assert_true(parse_text("memory/latency -p size=4K..16K*2 -e branches --loop 4 --raw"));
    assert_int_not_equal(get_plan_hash(), hash);
    text_free(&text);
}

static uint64_t hash_options(const char *text)
{
    assert_true(parse_bytes(CONTEXT_TARGET, text, strlen(text)));
    return job_hash_settings(&job);
}

/* Returns a valid value for the option that is not its default. */
static const char *get_example_value(const struct option *option)
{
    static const char *const examples[][2] = {{"events", "branches"},
                                              {"measurement", "overview"},
                                              {"prefetch", "off"},
                                              {"speculation", "ssbd=on"},
                                              {"msr", "2=2"}};
    for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
        if (strcmp(option->name, examples[i][0]) == 0)
            return examples[i][1];
    if (!option->argument)
        return "";
    return strchr(option->argument, '|') ? strrchr(option->argument, '|') + 1 : "2";
}

TEST(test_job_hash_settings_covers_target_options)
{
    /* The plan hashes kernels and parameters itself, and a session is never resumed. The others
     * cannot change a result. */
    static const char exempt[] =
        " code with-code variant-code program param carry advise verbose rules sites format then "
        "save "
        "serial skip buffer write-buffer read-buffer free-buffer session expect-buffers ";
    struct arena arena = {};
    uint64_t hashes[256] = {hash_options("")};
    size_t hash_count = 1;
    for (const struct option *option = option_table; option->name; option++) {
        if (!(option->contexts & CONTEXT_TARGET) ||
            strstr(exempt, arena_printf(&arena, " %s ", option->name)))
            continue;
        uint64_t hash =
            hash_options(arena_printf(&arena, "--%s %s", option->name, get_example_value(option)));
        for (size_t j = 0; j < hash_count; j++)
            if (hashes[j] == hash)
                fail_msg("--%s does not change the hash", option->name);
        hashes[hash_count++] = hash;
    }
    assert_int_not_equal(hash_options("--period 2"), hash_options("--period 3"));
    assert_int_not_equal(hash_options("--placements 2"), hash_options("--placements 3"));
    assert_int_equal(hash_options("--format csv --then reboot --save --advise"), hashes[0]);
    arena_free(&arena);
}

static uint64_t hash_machine_options(const char *text)
{
    assert_true(parse_bytes(CONTEXT_TARGET, text, strlen(text)));
    return job_hash_machine_options(&job);
}

TEST(test_job_hash_machine_options_covers_only_machine_options)
{
    static const char *const texts[] = {"--turbo keep", "--node 0", "--prefetch off",
                                        "--sites 1:0:1:0,"};
    uint64_t default_hash = hash_machine_options("");
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_int_not_equal(hash_machine_options(texts[i]), default_hash);
    assert_int_equal(hash_machine_options("--cpus 1 --sve off --pages 2M"), default_hash);
}

TEST(test_option_table_rows_are_consistent)
{
    for (const struct option *option = option_table; option->name; option++) {
        assert_true(!option->modes || option->id != OPTION_OTHER);
        assert_true(option->hash_order <= MAX_HASH_ORDER);
    }
}

TEST(test_cpu_map_translate_uses_host_numbers)
{
    struct cpu_map map;
    struct cpu_location location = {.number = 1, .type = CORE_EFFICIENCY};
    assert_true(cpu_map_parse(&job.arena, "3:1:3:0,9:1:3:1", &map, &error));
    cpu_map_translate(&map, &location);
    cpu_map_translate(&map, &location); /* The map has no entry 9. */
    assert_true(location.number == 9 && location.socket == 1 && location.core == 3);
    assert_true(location.thread == 1 && location.type == CORE_EFFICIENCY);
    assert_false(cpu_map_parse(&job.arena, "3:1", &map, &error));
}

TEST(test_job_hash_settings_is_stable)
{
    assert_int_equal(hash_options(""), 0x6beb68adb944e790);
    assert_int_equal(
        hash_options("scan --unroll 3 --timeout 2.5 --raw --pages 2M --cpus 1 --with x "
                     "--prefetch off --codes 1,2 -e branches"),
        0x4585e2b1b2c31507);
}

TEST(test_option_end_layer_replaces_kernels_and_events)
{
    static const char later[] = "latency/add -e branch-misses";
    assert_true(parse_text("memory/latency -p size=4K -e branches --samples 5"));
    option_end_layer(&parser);
    assert_true(option_parse_text(&parser, "cfg", later, strlen(later), &error));
    assert_true(job.request_count == 1 && job.measure.events.count == 1 &&
                job.measure.sample_count == 5);
    assert_string_equal(job.measure.events.items[0], "branch-misses");
    get_plan_hash();
}

TEST(test_option_parse_text_rejects_untrusted_code)
{
    static const char *const texts[] = {"--code {}", "-e r01a3", "--serial 0x3f8", "--prefetch off",
                                        "-e branches:offcore_rsp=1"};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        assert_true(parse_bytes(CONTEXT_TARGET, "", 0));
        job.is_untrusted = true;
        assert_false(option_parse_text(&parser, "cfg", texts[i], strlen(texts[i]), &error));
        assert_mentions(error.message, "Secure Boot");
    }
}

static bool build_signed_plan(const char *configuration)
{
    struct plan plan;
    assert_true(parse_bytes(CONTEXT_TARGET, "", 0));
    assert_true(job_add_request(
        &job, (struct request){REQUEST_CODE, .text = builtin_kernel(arch_name, 0)->code}, &error));
    option_end_layer(&parser);
    job.is_untrusted = true;
    assert_true(option_parse_text(&parser, "cfg", configuration, strlen(configuration), &error));
    bool built = plan_build(&plan, &job, &error);
    plan_free(&plan);
    return built;
}

TEST(test_plan_build_limits_untrusted_options_to_builtins)
{
    static const char *const texts[] = {"--ring 0", "-p size=4K", "--unroll 9", "--loop 9"};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        assert_false(build_signed_plan(texts[i]));
        assert_mentions(error.message, "Secure Boot");
    }
    assert_true(build_signed_plan("--samples 5 -e branches"));
    assert_true(build_signed_plan("--ring 3 -p size=4K memory/latency"));
}

TEST(test_sweep_parse_and_expression_evaluate_values)
{
    struct sweep sweep;
    assert_true(sweep_parse(&job.arena, "4K..32K*2, 1..10+4,-3", &sweep, &error));
    assert_int_equal(sweep.count, 8);
    assert_memory_equal(sweep.values, ((int64_t[]){4096, 8192, 16384, 32768, 1, 5, 9, -3}), 64);

    struct binding size = {"size", .value = 100};
    int64_t value;
    assert_true(expression_evaluate("(Size + 1K) * -2 / 8 - 7 % 4", &size, 1, &value, &error));
    assert_int_equal(value, -284);
    assert_false(expression_evaluate("1 / (size - 100)", &size, 1, &value, &error));
    assert_false(expression_evaluate("8G * 8G", &size, 1, &value, &error));
    assert_false(expression_evaluate("siz", &size, 1, &value, &error));
}
