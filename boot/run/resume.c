#include "boot/run/resume.h"

#include "bench/record/machine_diff.h"
#include "lib/encode.h"
#include "lib/libc.h"

/* A boot that is interrupted early leaves an empty file. This many consecutive ones are skipped. */
#define MAX_EMPTY_FILES 100

/* The key is short and differs between runs, so that it does not reveal the machine's UUID. */
static int64_t get_run_key(const struct resume *resume, unsigned first_file)
{
    return crc32_add(first_file, &resume->identity, sizeof(resume->identity));
}

/*
 * Moves `record` to its next line. Returns false unless that is intact and ends with a newline: a
 * power cut may leave a partial line or garbage.
 */
static bool advance_if_intact(struct record *record)
{
    return record_advance(record) && record->text[record->length] == '\n' &&
           record_is_intact(record->text, record->length);
}

/* Collects the results in `lines`. Returns false if the run ended, or if a result is missing. */
static bool add_results(struct resume *resume, const char *lines)
{
    [[gnu::cleanup(record_free)]] struct record record = {.next = lines};
    while (advance_if_intact(&record)) {
        if (record.type == RECORD_END)
            return false;
        /* Figures are derived again. Scans, profiles and traces stay in the earlier file. */
        if (!record_is_planned(&record))
            continue;
        if (resume->result_count == resume->plan_size ||
            json_get_integer(record_get_json(&record), "index") != (int64_t)resume->result_count)
            return false;
        record_append(&record, &resume->results);
        resume->result_count++;
    }
    /* Only the end of a file may be damaged. */
    while (record_advance(&record))
        if (strncmp(record.text, RECORD_START, strlen(RECORD_START)) == 0)
            return false;
    return true;
}

/* What the machine record at the start of a results file says. `rest` is the following lines. */
struct file_header {
    bool exists, is_same_plan;
    unsigned first_file;
    size_t kept_count;
    const char *rest;
};

static struct file_header read_header(const struct resume *resume, unsigned number,
                                      struct text *file)
{
    text_truncate(file, 0);
    if (!resume->read_file(number, file))
        return (struct file_header){};
    struct record machine = {.next = text_string(file)};
    if (!advance_if_intact(&machine) || machine.type != RECORD_MACHINE)
        return (struct file_header){};
    const struct json *journal = json_get(record_get_json(&machine), "journal");
    struct file_header header = {.exists = true, .rest = machine.next};
    header.first_file = (unsigned)json_get_integer(journal, "first");
    header.kept_count = (size_t)json_get_integer(journal, "kept");
    header.is_same_plan =
        header.first_file >= 1 && header.first_file <= number &&
        json_get_integer(journal, "key") == get_run_key(resume, header.first_file);
    record_free(&machine);
    return header;
}

/*
 * Collects the results of the latest run, up to `last_file`. Returns false unless it can be
 * resumed.
 */
static bool collect_results(struct resume *resume, unsigned last_file, struct text *file)
{
    struct file_header header = {};
    for (unsigned empty_count = 0; last_file > 0 && empty_count < MAX_EMPTY_FILES;
         empty_count++, last_file--) {
        header = read_header(resume, last_file, file);
        if (header.exists)
            break;
    }
    if (!header.is_same_plan)
        return false;
    resume->first_file = header.first_file;
    for (unsigned number = resume->first_file; number <= last_file; number++) {
        header = read_header(resume, number, file);
        bool is_next = header.is_same_plan && header.first_file == resume->first_file &&
                       header.kept_count == resume->result_count;
        if (header.exists && (!is_next || !add_results(resume, header.rest)))
            return false;
    }
    return true;
}

/* Compares this boot's machine record with that of the run's first boot. */
static bool has_machine_changed(struct resume *resume, struct text *file)
{
    text_truncate(file, 0);
    resume->read_file(resume->first_file, file);
    [[gnu::cleanup(record_free)]] struct record first = {.next = text_string(file)};
    const struct json *machine = advance_if_intact(&first) ? record_get_json(&first) : nullptr;
    return machine_find_difference(machine, resume->machine, &resume->changed_field);
}

bool resume_find_run(struct resume *resume, unsigned last_file)
{
    struct text file = {};
    bool found = collect_results(resume, last_file, &file) && !has_machine_changed(resume, &file);
    text_free(&file);
    if (!found) {
        text_free(&resume->results);
        resume->result_count = 0;
        resume->first_file = last_file + 1;
    }
    return found;
}

void resume_add_journal(const struct resume *resume, struct record *machine)
{
    char journal[96];
    snprintf(journal, sizeof(journal), "{\"first\":%u,\"kept\":%zu,\"key\":%ld}",
             resume->first_file, resume->result_count, get_run_key(resume, resume->first_file));
    record_set_field(machine, "journal", journal);
}
