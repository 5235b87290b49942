/* Resuming a run, with an array of strings as the results files. */
#include "bench/record/machine_diff.h"
#include "boot/run/resume.h"
#include "tests/unit/support/unit.h"

#define PLAN_SIZE 12
#define MACHINE 7

static struct text files[200];
static unsigned file_count;
static size_t machine_state; /* the value of a field in the machine record */

static bool read_file(unsigned number, struct text *content)
{
    text_append(content, files[number].data, files[number].length);
    return files[number].data != nullptr;
}

static void add_record(struct text *out, const char *type, size_t index)
{
    size_t start = record_open(out, type);
    json_put_integer(out, "index", (int64_t)index);
    record_close(out, start);
}

/*
 * Simulates a boot that is interrupted after `results` more results. Returns the index that it
 * resumed at, or -1.
 */
static int64_t simulate_boot(uint64_t identity, size_t results)
{
    struct arena arena = {};
    struct text machine = {};
    add_record(&machine, "machine", machine_state);
    struct resume resume = {identity, PLAN_SIZE, .read_file = read_file,
                            .machine = json_parse(&arena, machine.data, machine.length - 1)};
    bool resumed = resume_find_run(&resume, file_count);
    struct text *file = &files[++file_count], kept = {};
    size_t index = 0;
    while (index < resume.result_count)
        add_record(&kept, "result", index++);
    assert_string_equal(text_string(&resume.results), text_string(&kept));
    RECORD_EACH (record, machine.data) {
        resume_add_journal(&resume, &record);
        record_append(&record, file);
    }
    for (; index < PLAN_SIZE && results > 0; results--)
        add_record(file, "result", index++);
    if (results > 0)
        add_record(file, "end", 0);
    text_free(&kept);
    text_free(&machine);
    arena_free(&arena);
    text_free(&resume.changed_field);
    text_free(&resume.results);
    return resumed ? (int64_t)resume.result_count : -1;
}

static int delete_files(void **)
{
    for (; file_count > 0; file_count--)
        text_free(&files[file_count]);
    return 0;
}

static size_t count_intact_results(void)
{
    size_t count = 0, length;
    for (unsigned i = 1; i <= file_count; i++)
        for (char *line = files[i].data; line[length = strcspn(line, "\n")]; line += length + 1)
            count += !strncmp(line, RECORD_START "result", strlen(RECORD_START "result"));
    return count;
}

TEST(test_resume_rejects_changed_machine)
{
    assert_int_equal(simulate_boot(MACHINE, 3), -1);
    machine_state = 1;
    assert_int_equal(simulate_boot(MACHINE, 2), -1);
    assert_int_equal(simulate_boot(MACHINE, 2), 2);
    machine_state = 0;
    assert_int_equal(simulate_boot(MACHINE, 2), -1);
}

static void assert_difference(const char *first, const char *second, const char *expected_path)
{
    struct arena arena = {};
    struct text path = {};
    const struct json *a = json_parse(&arena, first, strlen(first));
    const struct json *b = json_parse(&arena, second, strlen(second));
    assert_true(a && b);
    assert_int_equal(machine_find_difference(a, b, &path), *expected_path != '\0');
    assert_string_equal(text_string(&path), expected_path);
    text_free(&path);
    arena_free(&arena);
}

TEST(test_machine_find_difference_ignores_volatile_fields)
{
#define CPU(fields) "{\"cpu\":{\"hypervisor\":\"none\"," fields "}}"
    assert_difference(CPU("\"clock_hz\":3000"), CPU("\"clock_hz\":3003"), "");
    assert_difference(CPU("\"clock_hz\":3000"), CPU("\"clock_hz\":3300"), "cpu.clock_hz");
    assert_difference(CPU("\"reason\":\"counted 1\""), CPU("\"reason\":\"counted 2\""), "");
    assert_difference(CPU("\"features\":[\"sse\"]"), CPU("\"features\":[\"sse\",\"avx\"]"),
                      "cpu.features");
    assert_difference(CPU("\"a\":1"), CPU("\"a\":1,\"b\":2"), "cpu.b");
    assert_difference(CPU("\"a\":1,\"b\":2"), CPU("\"a\":1"), "cpu.b");
}

TEST(test_resume_needs_same_unfinished_run)
{
    assert_int_equal(simulate_boot(MACHINE, 3), -1);
    assert_int_equal(simulate_boot(MACHINE, 9), 3);
    assert_int_equal(simulate_boot(MACHINE, 1), PLAN_SIZE);
    assert_int_equal(simulate_boot(MACHINE, 2), -1);
    assert_int_equal(simulate_boot(MACHINE + 1, 1), -1);
    assert_int_equal(simulate_boot(MACHINE, 0), -1);
    assert_int_equal(simulate_boot(MACHINE, 0), 0);
}

/* Otherwise a scanned event code that resets the machine would be tried at every boot. */
TEST(test_resume_skips_unplanned_records)
{
    simulate_boot(MACHINE, 0);
    add_record(&files[1], "scan", 0);
    assert_int_equal(simulate_boot(MACHINE, 2), 0);
    add_record(&files[2], "profile", 1);
    assert_int_equal(simulate_boot(MACHINE, 1), 2);
}

TEST(test_resume_rejects_missing_results)
{
    simulate_boot(MACHINE, 3);
    files[1].data[files[1].length / 2] ^= 1;
    assert_int_equal(simulate_boot(MACHINE, 3), -1);
    assert_int_equal(simulate_boot(MACHINE, 2), 3);
    text_free(&files[2]);
    assert_int_equal(simulate_boot(MACHINE, 1), -1);
}

TEST(test_resume_saves_each_result_once_despite_truncation)
{
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        delete_files(nullptr);
        for (bool ended = false; !ended;) {
            simulate_boot(MACHINE, 1 + random_next(&seed) % 5);
            struct text *file = &files[file_count];
            if (random_next(&seed) % 2) {
                text_truncate(file, random_next(&seed) % file->length);
                text_repeat(file, round % 2 ? '\0' : '\xff', round % 50);
            }
            const char *end = strstr(file->data, "\"end\"");
            ended = end && strchr(end, '\n');
        }
        assert_int_equal(count_intact_results(), PLAN_SIZE);
    }
}

FIXTURES(.tear_down = delete_files)
