/* Tests the parsing of measurement files, which does not depend on the CPU. */
#include "bench/builtin/builtin_files.h"
#include "bench/metrics/metrics.h"
#include "bench/options/option_parser.h"
#include "lib/parse.h"
#include "pmu/catalog.h"
#include "tests/unit/support/unit.h"

static struct job job;
static struct error error;
static struct text first_file;
static const char *second_file;

static bool read_file(const char *path, struct text *content, struct error *failure)
{
    if (strcmp(path, "dir/mine.txt") == 0)
        text_append(content, text_string(&first_file), first_file.length);
    else if (strcmp(path, "dir/other.txt") == 0 && second_file)
        text_add(content, second_file);
    else
        return error_set(failure, "%s: no such file", path), false;
    return true;
}

static void reset_job(unsigned context, const char *text)
{
    job_free(&job);
    job_init(&job, context);
    job.read_file = read_file;
    text_truncate(&first_file, 0);
    text_add(&first_file, text);
}

static bool parse_text(const char *text)
{
    return option_parse_text(&(struct option_parser){.job = &job}, "job", text, strlen(text),
                             &error);
}

static const char *join_metric_names(const struct job *source)
{
    static struct text list;
    text_truncate(&list, 0);
    for (size_t i = 0; i < source->measure.metrics->shown_count; i++)
        text_printf(&list, "%s%s", i ? " " : "", source->measure.metrics->shown[i].metric->name);
    return text_string(&list);
}

TEST(test_metrics_add_measurements_accepts_all_builtins)
{
    struct catalog catalog = catalog_get_builtin();
    if (!glob_match("linux-source-7.3", catalog_get_source(&catalog)))
        skip();
    for (size_t i = 0; builtin_get_measurement(i); i++) {
        reset_job(CONTEXT_RUN, builtin_get_measurement(i)->text);
        if (!parse_text("-m dir/mine.txt"))
            fail_msg("%s: %s", builtin_get_measurement(i)->name, error.message);
    }
    reset_job(CONTEXT_RUN, "");
    for (size_t i = 0; builtin_get_measurement(i); i++)
        assert_true(metrics_add_measurements(&job, builtin_get_measurement(i)->name, &error));
    for (size_t i = 0; i < job.measure.metrics->shown_count; i++)
        assert_in_range(strlen(job.measure.metrics->shown[i].metric->description), 1, 39);
}

TEST(test_metrics_parse_file_reports_line_and_cause)
{
    static const char *const cases[][2] = {
        {"# nothing", "has no metrics"},
        {"\nmetrik a = 1", "mine.txt:2: 'metrik' is not about"},
        {"metric a = cycels", "did you mean cycles?"},
        {"metric first = 1\nmetric b = frist + 1", ":2: no event or earlier metric is called"},
        {"metric a = later\nmetric later = 1", ":1: "},
        {"metric nonesuch\n\nmetric b = 1", ":1: unknown event 'nonesuch'"},
        {"metric a = 1 +\n\n", "missing at the end"},
        {"metric a = sqrt(2)", "there is no function sqrt"},
        {"metric a = 1\nmetric A = 2", ":2: A is defined already"},
        {"metric 2a = 1", "is not a name"},
        {"metric a b c = 1", "'c = 1' has no meaning here"},
        {"share a under b = 1", "there is no share b"},
        {"metric a\n  intle = 1", "did you mean intel?"},
        {"metric a = 1 # why\n = r01zz", ":2: "},
        {"include mine.txt", "form a cycle"},
        {"include stalls: nonesuch", "stalls has no metric nonesuch"},
        {"include energy\nmetric a = ns", "'ns'"},
        {"optional let a = 1", "'optional' goes before"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        reset_job(CONTEXT_RUN, cases[i][0]);
        assert_false(parse_text("-m dir/mine.txt"));
        assert_mentions(error.message, cases[i][1]);
    }
    reset_job(CONTEXT_RUN, "metric halted = 1");
    assert_false(parse_text("-m idle,dir/mine.txt"));
    assert_mentions(error.message, "both idle and dir/mine.txt have a metric halted");
    assert_false(parse_text("-m topdwon"));
    assert_mentions(error.message, "did you mean topdown?");
}

TEST(test_job_serialize_embeds_measurement_files)
{
    struct text serialized = {};
    struct job target;
    struct option_parser parser = {.job = &target};
    reset_job(CONTEXT_IMAGE, "include other.txt\nmetric a: it's \"quoted\"\n = 'ref-cycles' / b\n");
    second_file = "metric b = cycles\nevents r01a3,cpu/event=1,umask=2/ branches";
    assert_true(parse_text("-m dir/mine.txt"));
    job_serialize(&job, &serialized);
    job_init(&target, CONTEXT_TARGET);
    assert_true(option_parse_text(&parser, "plan", serialized.data, serialized.length, &error));
    assert_string_equal(join_metric_names(&target), "b r01a3 cpu/event=1,umask=2/ branches a");
    assert_string_equal(target.measure.metrics->shown[4].metric->description, "it's \"quoted\"");
    assert_int_equal(target.measure.metrics->hash, job.measure.metrics->hash);
    option_end_layer(&parser);
    assert_true(option_parse_argv(&parser, (const char *[]){"-m", "ITLB"}, 2, &error));
    assert_string_equal(join_metric_names(&target),
                        "itlb_walks itlb_misses itlb_mpki itlb_walking");
    job_free(&target);
    text_free(&serialized);
}

TEST(test_metrics_check_alternative_rejects_untrusted_raw_code)
{
    static const char *const files[] = {
        "events r01a3",
        "metric a = 1 + r01a3",
        "metric a = cpu@event=0xa3@",
        "metric a = 'msr/0x10,0x1a0=1/'",
        "metric a\n future-cpu* = msr@0x611@",
        "let a = has_event(r01a3)\nevents cycles",
        "metric a\n newer = r01a3",
        "include other.txt",
    };
    second_file = "metric b = armv8_pmuv3_0@event=1@";
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        reset_job(CONTEXT_TARGET, files[i]);
        assert_true(parse_text("-m dir/mine.txt"));
        reset_job(CONTEXT_TARGET, files[i]);
        job.is_untrusted = true;
        assert_false(parse_text("-m dir/mine.txt"));
        assert_mentions(error.message, "with Secure Boot on");
    }
    assert_false(parse_text("--carry x.txt 'events r01a3' -m x.txt"));
    assert_mentions(error.message, "with Secure Boot on");
    reset_job(CONTEXT_TARGET, "metric a = branches / cycles");
    job.is_untrusted = true;
    assert_true(parse_text("-m overview,dir/mine.txt"));
}

TEST(test_metrics_parse_file_accepts_any_encoding)
{
    static const char plain[] = "about Mine\nlet x = cycles +\n 1 # one\nMETRIC a %: A\n"
                                " intel, amd = x / #slots\n\n# end\nevents branches\n";
    static const char *const line_endings[] = {"\n", "\r\n", "\r", " \t\r\n\r\n"};
    for (size_t form = 0; form < 2 * ARRAY_SIZE(line_endings); form++) {
        bool is_utf16 = form % 2;
        reset_job(CONTEXT_RUN, is_utf16 ? "\xff\xfe" : "\xef\xbb\xbf");
        for (const char *cursor = plain; *cursor; cursor++)
            for (const char *c = *cursor == '\n' ? line_endings[form / 2] : (char[]){*cursor, 0};
                 *c; c++)
                text_append(&first_file, (char[]){*c, 0}, 1U + is_utf16);
        assert_true(parse_text("-m dir/mine.txt"));
        assert_string_equal(join_metric_names(&job), "a branches");
        const struct metric *metric = job.measure.metrics->shown[0].metric;
        assert_string_equal(metric->description, "A");
        assert_int_equal(metric->alternatives->cpus.count, 2);
        assert_string_equal(metric->alternatives->formula->operands->next->text, "#slots");
    }
}

TEST(test_metrics_parse_file_enforces_limits)
{
    reset_job(CONTEXT_RUN, "");
    for (int i = 0; i <= MAX_METRICS; i++)
        text_printf(&first_file, "metric m%d = %d\n", i, i);
    assert_false(parse_text("-m dir/mine.txt"));
    assert_mentions(error.message, ":501: a job may have at most 500 metrics");
    reset_job(CONTEXT_RUN, "");
    text_repeat(&first_file, '#', STATEMENT_FILE_MAX_BYTES + 1);
    assert_false(parse_text("-m dir/mine.txt"));
    assert_mentions(error.message, "at most 256 KiB");
}
