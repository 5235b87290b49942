#include "host/results/run_validator.h"

#include "bench/record/machine_diff.h"
#include "host/os/log.h"
#include "host/os/scoped.h"

void validator_finish(struct run_validator *validator)
{
    if (validator->run.name) {
        log_message("%s:%zu: the run that starts here has no end record: it was interrupted, or "
                    "the file is truncated",
                    validator->run.name, validator->run.line_number);
        validator->is_incomplete = true;
    }
    validator->run = (struct open_run){};
}

void validator_free(struct run_validator *validator)
{
    text_free(&validator->machine);
}

/* Version 0.2.0 and earlier resumed a run even if the machine's state had changed. */
static bool has_machine_changed(struct run_validator *validator, struct open_run run,
                                const struct json *record)
{
    SCOPED_ARENA arena = {};
    SCOPED_TEXT field = {};
    const struct json *previous =
        json_parse(&arena, validator->machine.data, validator->machine.length);
    bool differs = machine_find_difference(previous, record, &field);
    if (differs)
        log_message("%s:%zu: the run was resumed on a machine whose %s differs, so its remaining "
                    "results are shown as a separate run",
                    run.name, run.line_number, text_string(&field));
    else
        log_message("%s:%zu: the run goes on here, after a reset", run.name, run.line_number);
    validator->is_incomplete |= differs;
    return differs;
}

/*
 * Starts `run`, or continues the open run if `record` resumes it. Returns false if `record` is to
 * be hidden.
 */
static bool check_machine(struct run_validator *validator, struct open_run run,
                          const struct json *record)
{
    const struct json *journal = json_get(record, "journal");
    run.journal_first = json_get_integer(journal, "first");
    run.journal_key = json_get_integer(journal, "key");
    int64_t kept_count = json_get_integer(journal, "kept");
    if (run.journal_first > 0 && run.journal_first == validator->run.journal_first &&
        run.journal_key == validator->run.journal_key &&
        kept_count == (int64_t)validator->run.result_count) {
        validator->run.is_replaying = true;
        return has_machine_changed(validator, run, record);
    }
    validator_finish(validator);
    validator->run = run;
    return true;
}

/* A resumed boot saves only its new results, but sends the earlier ones to the serial port too. */
static bool check_result(struct run_validator *validator, struct open_run position,
                         struct record *record)
{
    if (!validator->run.name) {
        log_message("%s:%zu: no machine record comes before this result", position.name,
                    position.line_number);
        validator->is_incomplete = true;
        validator->run = position;
    }
    if (validator->run.is_replaying &&
        json_get_integer(record_get_json(record), "index") < (int64_t)validator->run.result_count)
        return false;
    validator->run.is_replaying = false;
    validator->run.result_count++;
    return true;
}

/* Only the end record's count reveals a line that was lost entirely. */
static void check_end(struct run_validator *validator, struct open_run position,
                      const struct json *record)
{
    int64_t expected = json_get_integer(record, "results");
    if (expected > (int64_t)validator->run.result_count) {
        log_message("%s:%zu: the run that ends here has only %zu of its %ld results", position.name,
                    position.line_number, validator->run.result_count, expected);
        validator->is_incomplete = true;
    }
    validator->run = (struct open_run){};
}

bool validator_add_record(struct run_validator *validator, const char *name, size_t line_number,
                          struct record *record)
{
    struct open_run position = {.name = name, .line_number = line_number};
    if (record_is_planned(record))
        return check_result(validator, position, record);
    if (record->type == RECORD_END)
        check_end(validator, position, record_get_json(record));
    if (record->type != RECORD_MACHINE)
        return record->type != RECORD_FIGURE || !validator->run.is_replaying;
    bool is_new = check_machine(validator, position, record_get_json(record));
    text_truncate(&validator->machine, 0);
    record_append(record, &validator->machine);
    return is_new;
}
