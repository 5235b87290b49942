/* Builds two runs from records, and runs `barecount compare` on them. */
#pragma once

#include "bench/options/option_parser.h"
#include "bench/record/record.h"
#include "bench/report/printer.h"
#include "host/compare/compare.h"
#include "host/os/file.h"
#include "tests/unit/support/unit.h"

/* The old and the new run, and the command's output. */
static struct text runs[2], output;
static struct printer printer;
static struct error error;

/* Appends a record of `type` to `runs[run]`. Backticks in `members` stand for quotation marks. */
static inline void add_record(int run, const char *type, const char *members)
{
    size_t start = record_open(&runs[run], type);
    text_printf(&runs[run], ",%s", members);
    for (char *at = runs[run].data + start; *at; at++)
        *at = (char)(*at == '`' ? '"' : *at);
    record_close(&runs[run], start);
}

static inline void add_machine(int run, const char *microcode, const char *turbo)
{
    char members[200];
    snprintf(
        members, sizeof(members),
        "`format`:1,`target`:`uefi`,`cpu`:{`brand`:`X`,`microcode`:`%s`},`state`:{`turbo`:`%s`}",
        microcode, turbo);
    add_record(run, "machine", members);
}

static inline void reset_runs(void)
{
    for (int run = 0; run < 2; run++) {
        text_truncate(&runs[run], 0);
        add_machine(run, "0x1", "off");
    }
}

/* `cycles` lists the value in each placement. */
static inline void add_result(int run, const char *kernel, const char *cycles)
{
    char members[400];
    snprintf(members, sizeof(members),
             "`kernel`:`%s`,`status`:`ok`,`counts`:{`cycles`:{`value`:%f,`source`:`pmu`}},"
             "`placements`:{`values`:{`cycles`:[%s]}}",
             kernel, strtod(cycles, nullptr), cycles);
    add_record(run, "result", members);
}

static inline bool print_record(void *, struct record *record, struct error *failure)
{
    assert_true(record_is_intact(record->text, record->length));
    return printer_add_record(&printer, record, &output, failure);
}

/*
 * Compares `runs[old]` with the other run, with the command line `options`. Returns the exit
 * status.
 */
static inline int run_compare(int old, const char *options)
{
    struct memory_file files[2];
    struct text words = {};
    for (int i = 0; i < 2; i++) {
        struct text ended = {};
        text_add(&ended, runs[i ^ old].data);
        record_close(&ended, record_open(&ended, "end"));
        memory_file_create(&files[i], ended.data, ended.length);
        text_printf(&words, "%s ", files[i].path);
        text_free(&ended);
    }
    text_add(&words, options);
    struct job job;
    job_init(&job, CONTEXT_COMPARE);
    assert_true(option_parse_text(&(struct option_parser){.job = &job}, "test", words.data,
                                  words.length, &error));
    printer = (struct printer){.format = job.output.format};
    text_truncate(&output, 0);
    int status = compare_run_command(&job, &(struct sink){.write_record = print_record}, &error);
    printer_flush(&printer, &output);
    job_free(&job);
    text_free(&words);
    memory_file_close(&files[0]);
    memory_file_close(&files[1]);
    return status;
}

/* A result whose value and uncertainty cover its placements. `params` are JSON members. */
static inline void add_combined(int run, const char *kernel, const char *params, double value,
                                double uncertainty, bool is_noisy)
{
    char members[500];
    snprintf(members, sizeof(members),
             "`kernel`:`%s`,`params`:{%s},`status`:`%s`,`counts`:{`cycles`:{`value`:%f,"
             "`uncertainty`:%f,`source`:`estimate`,`noisy`:%s}},"
             "`placements`:{`count`:5,`combined`:true,`values`:{`cycles`:[%f,%f,%f,%f,%f]}}",
             kernel, params, is_noisy ? "noisy" : "ok", value, uncertainty,
             is_noisy ? "true" : "false", 1.2 * value, value, value, value, value);
    add_record(run, "result", members);
}

static inline void add_clean(int run, const char *kernel, double value)
{
    add_combined(run, kernel, "", value, 0, false);
}

static inline int count_occurrences(const char *part)
{
    int count = 0;
    size_t length = strlen(part);
    for (size_t i = 0; i + length <= output.length; i++)
        count += output.data[i] == *part && memcmp(output.data + i, part, length) == 0;
    return count;
}
