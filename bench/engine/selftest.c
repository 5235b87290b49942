#include "bench/engine/selftest.h"

#include "bench/record/string_set.h"

#define GROUP "selftest"

struct selftest selftest_create(const struct job *job)
{
    bool is_requested = false;
    for (size_t i = 0; i < job->request_count; i++)
        is_requested |= job->requests[i].kind == REQUEST_NAME &&
                        (!strcasecmp(job->requests[i].text, GROUP) ||
                         !strcasecmp(job->requests[i].text, GROUP "/*"));
    return (struct selftest){.is_active = is_requested && job->measure.mode == MODE_MEASURE};
}

/* Adds the formatted message to `list`, unless it is already there. */
PRINTF(2) static void add_message(struct message_list *list, const char *format, ...)
{
    char message[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    string_set_add(&list->arena, &list->messages, message);
}

static void add_machine(struct selftest *selftest, const struct json *machine)
{
    const struct json *state = json_get(machine, "state");
    selftest->planned_count = (size_t)json_get_integer(machine, "planned");
    if (json_get_bool(machine, "emulated"))
        add_message(&selftest->unchecked,
                    "the machine is emulated, so only instruction counts are checked");
    if (strcmp(json_get_string(state, "timeout_source"), "none") == 0)
        add_message(&selftest->warnings,
                    "no timeout source was found, so an endless kernel hangs the machine");
    const char *other_cores = json_get_string(state, "other_cores");
    if (!strcmp(other_cores, "not parked") || !strcmp(other_cores, "partly parked"))
        add_message(&selftest->warnings, "the other cores are %s", other_cores);
}

/* Returns whether the self-check's last attempt on `counter` failed. */
static bool has_failed_check(const struct json *checks, const char *counter)
{
    bool has_failed = false;
    JSON_EACH (check, checks)
        if (strcmp(json_get_string(check, "counter"), counter) == 0)
            has_failed = json_get(check, "failure");
    return has_failed;
}

static void add_diagnostics(struct selftest *selftest, const struct json *record)
{
    const struct json *checks = json_get(record, "counter_checks"), *pmu = json_get(record, "pmu");
    int64_t cpu = json_get_integer(record, "cpu");
    JSON_EACH (check, checks) {
        const char *counter = json_get_string(check, "counter");
        if (strcmp(json_get_string(check->next, "counter"), counter) == 0)
            continue;
        selftest->check_count++;
        if (json_get(check, "failure"))
            add_message(&selftest->failures, "cpu %ld, %s: %s", cpu, counter,
                        json_get_string(check, "failure"));
        else
            selftest->passed_count++;
    }
    JSON_EACH (unused, json_get(pmu, "unused"))
        if (!has_failed_check(checks, json_get_string(unused, "counter")))
            add_message(&selftest->warnings, "cpu %ld, %s is not used: %s", cpu,
                        json_get_string(unused, "counter"), json_get_string(unused, "reason"));
    if (*json_get_string(pmu, "absence"))
        add_message(&selftest->unchecked, "no counters: %s", json_get_string(pmu, "absence"));
}

static void add_result(struct selftest *selftest, const struct json *result)
{
    const char *kernel = json_get_string(result, "kernel");
    enum status status = status_read(result);
    selftest->result_count++;
    if (strncmp(kernel, GROUP "/", strlen(GROUP "/")) != 0 || json_get_bool(result, "total"))
        return;
    bool passed = status <= STATUS_NOISY;
    if (!passed)
        add_message(status_is_failure(status) ? &selftest->failures : &selftest->unchecked,
                    "cpu %ld, %s: %s: %s", json_get_integer(result, "cpu"), kernel,
                    status_get_name(status), json_get_string(result, "message"));
    /* Each count must meet its expectation. One that could not be checked gets a message. */
    JSON_EACH (count, json_get(result, "counts")) {
        if (!json_get(count, "expect"))
            continue;
        enum verdict verdict = verdict_read(json_get(count, "expect"));
        if (verdict == VERDICT_NOT_COUNTED)
            add_message(&selftest->unchecked, "%s could not be counted", count->key);
        if (verdict == VERDICT_NOISY)
            add_message(&selftest->unchecked, "%s: %s is too noisy to check", kernel, count->key);
        passed &= verdict == VERDICT_PASS;
    }
    selftest->check_count++;
    selftest->passed_count += passed;
}

void selftest_add_record(struct selftest *selftest, struct record *record)
{
    if (record->type == RECORD_MACHINE)
        add_machine(selftest, record_get_json(record));
    else if (record->type == RECORD_DIAGNOSTICS)
        add_diagnostics(selftest, record_get_json(record));
    else if (record->type == RECORD_RESULT)
        add_result(selftest, record_get_json(record));
}

void selftest_write_record(struct selftest *selftest, struct text *out)
{
    if (selftest->result_count < selftest->planned_count)
        add_message(&selftest->unchecked, "this verdict covers only %zu of the %zu results",
                    selftest->result_count, selftest->planned_count);
    enum verdict verdict = VERDICT_PASS;
    if (selftest->failures.messages.count > 0)
        verdict = VERDICT_FAIL;
    else if (selftest->unchecked.messages.count > 0 ||
             selftest->passed_count < selftest->check_count)
        verdict = VERDICT_INCONCLUSIVE;
    size_t start = record_open(out, "selftest");
    json_put_string(out, "verdict", verdict_get_name(verdict));
    json_put_integer(out, "checks", (int64_t)selftest->check_count);
    json_put_integer(out, "passed", (int64_t)selftest->passed_count);
    string_set_write(out, "failures", &selftest->failures.messages);
    string_set_write(out, "unchecked", &selftest->unchecked.messages);
    string_set_write(out, "warnings", &selftest->warnings.messages);
    record_close(out, start);
}

void selftest_free(struct selftest *selftest)
{
    arena_free(&selftest->failures.arena);
    arena_free(&selftest->unchecked.arena);
    arena_free(&selftest->warnings.arena);
}
