/* Tests --cpus, the assignment of plan items to CPUs, and totals. */
#include "bench/engine/total_record.h"
#include "bench/options/option_parser.h"
#include "bench/record/record.h"
#include "tests/unit/support/unit.h"

/* Two performance cores with two threads each, then two efficiency cores. */
static const struct cpu_location hybrid[] = {
    {0, 0, 0, 0, CORE_PERFORMANCE}, {1, 0, 0, 1, CORE_PERFORMANCE}, {2, 0, 1, 0, CORE_PERFORMANCE},
    {3, 0, 1, 1, CORE_PERFORMANCE}, {4, 0, 2, 0, CORE_EFFICIENCY},  {7, 0, 3, 0, CORE_EFFICIENCY},
};

static struct job job;
static struct plan plan;
static struct schedule schedule;
static struct error error;
static struct text out;
static struct arena arena;

static int free_state(void **)
{
    schedule_free(&schedule);
    plan_free(&plan);
    job_free(&job);
    text_free(&out);
    arena_free(&arena);
    return 0;
}

static bool build_schedule(const char *arguments)
{
    free_state(nullptr);
    job_init(&job, CONTEXT_TARGET);
    return option_parse_text(&(struct option_parser){.job = &job}, "job", arguments,
                             strlen(arguments), &error) &&
           plan_build(&plan, &job, &error) &&
           schedule_build(&schedule, &plan, hybrid, ARRAY_SIZE(hybrid), 2, &error);
}

/*
 * Formats each step as its CPUs by rank: + before a co-runner, = for a total, ! if it is skipped.
 */
static const char *format_steps(const char *arguments)
{
    assert_true(build_schedule(arguments));
    for (size_t index = 0; index < schedule.result_count;) {
        struct step step = schedule_get_step(&schedule, index, &arena);
        assert_int_equal(step.first_result, index);
        assert_int_equal(
            schedule_get_step(&schedule, index + step.result_count - 1, &arena).first_result,
            index);
        for (size_t rank = 0; rank < step.member_count; rank++)
            text_printf(&out, "%s%u", rank < step.measuring_count ? "" : "+",
                        schedule.locations[step.members[rank]].number);
        text_printf(&out, "%s%s ", step.has_total ? "=" : "", step.skip_reason ? "!" : "");
        index += step.result_count;
    }
    return out.data;
}

TEST(test_schedule_get_step_assigns_cpus)
{
    static const char *const cases[][2] = {
        {"latency/add latency/imul", "2 2 "},
        {"memory/latency -p size=4K..8K?1K --cpus 0,4", "0 4 "},
        {"memory/latency -p size=4K..8K?1K --cpus 0,4 --together", "04= "},
        {"latency/add --cpus 7,0-1,1", "0 1 7 "},
        {"latency/add --cpus 'Efficiency, 0'", "0 4 7 "},
        {"latency/add latency/imul --cpus performance --together", "0123= 0123= "},
        {"latency/add --cpus 1-4 --with latency/imul", "1+0 2+3 3+2 4! "},
        {"latency/add --cpus 0,2,4 --together --with latency/imul", "024+1+3= "},
        {"latency/add --cpus 0,4 --with latency/imul --with-cpu 4", "0+4 4! "},
        {"latency/add --cpus 0,1 --together --with latency/imul --with-cpu 7", "01+7= "},
        {"latency/add --with latency/imul --with-cpu 0-4", "2+0+1+3+4 "},
        {"latency/add --cpus 0,4 --with latency/imul --with-cpu all", "0+2+3+4+7 4+0+1+2+3+7 "},
        {"latency/add --cpus 0,2 --together --with latency/imul --with-cpu all", "02+4+7= "},
        {"latency/add --with latency/imul --with-cpu efficiency,3", "2+3+4+7 "},
        {"cores/loaded-latency -p delay=0,1", "0+2+3+4+7 0+2+3+4+7 "},
        {"cores/loaded-latency -p delay=0 --cpus 2,3", "2! "},
        {"cores/latency --cpus 1-4", "1+2 1+3 1+4 2+3 2+4 3+4 "},
        {"cores/latency --cpus 4", "4! "},
        {"cores/bandwidth latency/add", "0= 02= 024= 0247= 02471= 024713= 2 "},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(format_steps(cases[i][0]), cases[i][1]);
}

TEST(test_schedule_build_rejects_invalid_jobs)
{
    static const char *const cases[][2] = {
        {"--cpus 4-7", "no core 5"},
        {"--cpus 3-1", "runs backwards"},
        {"--cpus 1-", "'1-' is not a number"},
        {"--cpus fast", "'fast' is not a number"},
        {"--cpus ,", "empty"},
        {"--cpus 0-99999999999", "no core 99999999999"},
        {"--together", "needs --cpus"},
        {"--with-cpu 1", "needs --with"},
        {"--with latency/add --with-cpu 6", "no core 6"},
        {"--with latency/add --with-cpu 2", "the measuring core"},
        {"--with latency/add --cpus efficiency", "no SMT sibling"},
        {"--with latency/add --cpus all --together", "needs core 0"},
        {"--with latency", "one kernel"},
        {"--with cores/latency", "one kernel"},
        {"cores/latency --with latency/add", "declares bc_team"},
        {"latency/add --with memory/read -p size=1K..8K?1K", "cannot be searched"},
        {"latency/add --with memory/read -p with.count=1", "parameter 'with.count'"},
        {"memory/read -p with.size=1", "parameter 'with.size'"},
        {"memory/read --with memory/write -p size=1..400 -p with.size=1..400", "at most 100000"},
        {"--with latency/add --cpus 0,2 --together --with-cpu 2-4", "needs core 2"},
        {"memory/read -p size=1..20000+1 --cpus all", "at most 100000 results"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_false(build_schedule(cases[i][0]));
        assert_mentions(error.message, cases[i][1]);
    }
}

TEST(test_plan_create_corunner_follows_shared_sweep)
{
    assert_true(build_schedule("memory/read --with memory/write -p size=1K,2K"));
    assert_int_equal(schedule.result_count, 2);
    assert_int_equal(schedule_get_step(&schedule, 1, &arena).corunner_item->params[0].value,
                     2 * KiB);
}

TEST(test_plan_build_sweeps_corunner_fastest)
{
    static const char *const cases[][2] = {
        {"memory/read --with memory/write -p size=1,2 -p WITH.size=5,6", "1+5 1+6 2+5 2+6 "},
        {"memory/read --with memory/write -p with.size=5 -p size=1,2", "1+5 2+5 "},
        {"frontend/fusion --with memory/write -p size=5,6", "0+5 0+6 1+5 1+6 "},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_true(build_schedule(cases[i][0]));
        for (size_t index = 0; index < schedule.result_count; index++) {
            struct step step = schedule_get_step(&schedule, index, &arena);
            text_printf(&out, "%ld+%ld ", step.item->params[0].value,
                        step.corunner_item->params[0].value);
        }
        assert_string_equal(out.data, cases[i][1]);
    }
}

TEST(test_cpu_list_parse_random_ranges)
{
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        bool expected[MAX_CPUS] = {};
        text_truncate(&out, 0);
        for (uint64_t parts = 1 + random_next(&seed) % 4; parts > 0; parts--) {
            uint64_t low = random_next(&seed) % MAX_CPUS, span = random_next(&seed) % 200;
            uint64_t high = MIN(low + span, MAX_CPUS - 1);
            text_printf(&out, "%lu-%lu,", low, high);
            memset(expected + low, true, high - low + 1);
        }
        struct cpu_list list;
        assert_true(cpu_list_parse(out.data, &list, &error));
        for (unsigned number = 0; number < MAX_CPUS; number++)
            assert_int_equal(cpu_list_has_number(&list, number), expected[number]);
    }
}

/* `first` and `second` are JSON fields, with single quotes for double quotes. */
static const char *write_total(const char *first, const char *second)
{
    static struct cpu_context cpu = {.clock_hz = 2000000000};
    assert_true(build_schedule("latency/add --cpus 0,4 --together"));
    struct text parts[2] = {};
    for (size_t i = 0; i < 2; i++) {
        text_printf(&parts[i], "{'cpu':%zu,%s}", 4 * i, i ? second : first);
        for (char *quote; (quote = strchr(parts[i].data, '\''));)
            *quote = '"';
    }
    struct step step = schedule_get_step(&schedule, 0, &arena);
    total_write_record(&schedule, &step, &cpu, parts, &out);
    text_free(&parts[0]);
    text_free(&parts[1]);
    assert_true(record_is_intact(out.data, out.length - 1));
    return out.data;
}

TEST(test_total_write_inherits_worst_status_and_flags)
{
    const char *total = write_total(
        "'status':'ok','passes':1,'work':100,'work_unit':'byte','quiet':{'smi':0,'nmi':1},"
        "'counts':{'cycles':{'value':3,'min':2,'max':4,'source':'pmu'},"
        "'branches':{'value':1,'source':'pmu'},'ticks':{'value':50,'source':'estimate'}}",
        "'status':'noisy','message':'why','passes':2,'work':100,'quiet':{'smi':'unknown','nmi':2},"
        "'counts':{'cycles':{'value':5,'min':5,'max':6,'source':'estimate','noisy':true},"
        "'branches':{'reason':'none here'},'ticks':{'value':200,'source':'estimate'}}");
    assert_mentions(total, "\"index\":2,\"cpu\":null,\"total\":true,\"cpus\":[0,4],"
                           "\"status\":\"noisy\",\"message\":\"core 4: why\",\"passes\":2");
    assert_mentions(total, "\"cycles\":{\"value\":8.0,\"min\":7.0,\"max\":10.0,"
                           "\"source\":\"estimate\",\"noisy\":true,\"per_work\":0.04}");
    assert_mentions(total, "\"branches\":{\"reason\":\"core 4 has no value: none here\"}");
    assert_mentions(total, "\"throughput\":{\"value\":5.0,\"unit\":\"byte/ns\"}");
    assert_mentions(total, "\"quiet\":{\"smi\":\"unknown\",\"nmi\":3}");

    total = write_total("'status':'ok','passes':1,'counts':{'cycles':{'value':3,'source':'pmu'}}",
                        "'status':'fault','message':'#UD','passes':0,'counts':{}");
    assert_mentions(total, "\"status\":\"fault\",\"message\":\"core 4: #UD\",\"passes\":0,"
                           "\"counts\":{\"cycles\":{\"reason\":\"fault\"}}");
}

FIXTURES(.tear_down_group = free_state)
