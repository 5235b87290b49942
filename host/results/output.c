#include "host/results/output.h"

#include "host/os/log.h"
#include "host/os/scoped.h"
#include "host/results/escape.h"

#include <unistd.h>

#define CLEAR_LINE "\033[K"

static bool has_partial_file(const struct output_sink *output)
{
    return output->is_live && output->file.target_path;
}

static bool write_text(struct output_sink *output, bool flush, struct error *error)
{
    size_t length = output->text.length;
    FILE *stream = output->file.stream;
    bool written = fwrite(text_string(&output->text), 1, length, stream) == length &&
                   (!flush || fflush(stream) == 0);
    text_truncate(&output->text, 0);
    output->has_text |= length > 0;
    output->write_failed |= !written;
    return written || output_file_fail(&output->file, error);
}

/* A record from another program may contain more than printable ASCII, so it is escaped. */
static bool format_record(struct output_sink *output, struct record *record, struct error *error)
{
    SCOPED_TEXT line = {};
    [[gnu::cleanup(record_free)]] struct record escaped = {};
    enum format format = output->printer.format;
    if ((format == FORMAT_JSON || format == FORMAT_HTML) &&
        escape_record(record->text, record->length, format == FORMAT_HTML, &line)) {
        escaped = record_from_line(line.data, line.length - 1);
        record = &escaped;
    }
    if (!printer_add_record(&output->printer, record, &output->text, error))
        return false;
    if (format == FORMAT_HTML)
        html_add_record(&output->page, record, &output->text);
    if (format == FORMAT_GBENCH)
        gbench_add_record(&output->gbench, record);
    return true;
}

/* Folded stacks cannot express a result that has no profile, so it goes to standard error. */
static void log_missing_profile(struct record *record)
{
    const struct json *json = record_get_json(record);
    if (record->type == RECORD_RESULT && record_get_status(record) > STATUS_NOISY)
        log_message("%s: %s: %s", json_get_string(json, "kernel"), json_get_string(json, "status"),
                    json_get_string(json, "message"));
}

static bool print_record(void *context, struct record *record, struct error *error)
{
    struct output_sink *output = context;
    if (!format_record(output, record, error))
        return false;
    if (has_partial_file(output) && !partial_add_record(&output->partial, record, error)) {
        output->write_failed = true;
        return false;
    }
    if (output->printer.format == FORMAT_FOLDED)
        log_missing_profile(record);
    bool shows_progress = output->shows_progress && output->printer.planned_count > 1;
    if (shows_progress)
        fputs(CLEAR_LINE, stderr);
    bool written = write_text(output, output->is_live, error);
    if (shows_progress && output->printer.is_run_open)
        fprintf(stderr, "%zu of %zu results\r", output->printer.result_count,
                output->printer.planned_count);
    return written;
}

static const char *get_extension(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot : "";
}

bool output_check_arguments(const struct job *job, char *const *argv, size_t argc,
                            struct error *error)
{
    struct stat status;
    if (!job->output.path || !*get_extension(job->output.path) ||
        stat(job->output.path, &status) != 0 || status.st_size == 0)
        return true;
    for (size_t i = 0; i + 2 < argc; i++) {
        const char *next = argv[i + 2];
        bool is_output_option = strcmp(argv[i], "-o") == 0 || !strcasecmp(argv[i], "--output");
        if (is_output_option && next[0] != '-' &&
            strcmp(get_extension(next), get_extension(job->output.path)) == 0)
            return fail(error,
                        "-o: %s exists and is named like the input after it, as if the output's "
                        "name were missing. To replace it, put -o after the inputs",
                        job->output.path);
    }
    return true;
}

static enum format choose_format(const struct job *job)
{
    static const struct {
        const char *extension;
        enum format format;
    } extensions[] = {{".json", FORMAT_JSON},     {".jsonl", FORMAT_JSON}, {".jsl", FORMAT_JSON},
                      {".ndjson", FORMAT_JSON},   {".html", FORMAT_HTML},  {".htm", FORMAT_HTML},
                      {".folded", FORMAT_FOLDED}, {".csv", FORMAT_CSV}};
    if (job->output.path && !job_has_option(job, OPTION_FORMAT))
        for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
            if (strcasecmp(get_extension(job->output.path), extensions[i].extension) == 0)
                return extensions[i].format;
    return job->output.format;
}

bool output_open(struct output_sink *output, const struct job *job, struct error *error)
{
    *output = (struct output_sink){.printer.format = choose_format(job),
                                   .printer.table.is_verbose = job->output.is_verbose,
                                   .is_live = job->context == CONTEXT_RUN};
    output->printer.csv.is_deferred = !output->is_live;
    output->sink = advisor_init(&output->advisor, job, (struct sink){print_record, output});
    const char *path =
        job->output.path && strcmp(job->output.path, "-") != 0 ? job->output.path : nullptr;
    const char *extension = get_extension(path ?: "");
    output->shows_progress = output->is_live && isatty(STDERR_FILENO);
    if (output->printer.format == FORMAT_HTML && !path && isatty(STDOUT_FILENO))
        return fail(error, "--format html: a page is for a browser; name a file with -o X.html");
    if (output->printer.format == FORMAT_FOLDED && job->context != CONTEXT_REPORT &&
        job->measure.mode != MODE_PROFILE)
        return fail(error, "folded stacks come from `barecount profile`, or a report of one");
    if (output->printer.format == FORMAT_GBENCH &&
        (job->context == CONTEXT_COMPARE || job->measure.mode == MODE_SCAN))
        return fail(error, "--format gbench holds times, which `barecount %s` does not produce",
                    job->context == CONTEXT_COMPARE ? "compare" : "scan");
    if (!strcasecmp(extension, ".img") || !strcasecmp(extension, ".efi"))
        return fail(error, "-o: %s names a bootable image; `barecount image` makes those", path);
    if (!output_file_open(&output->file, path, error)) {
        output_file_close(&output->file);
        return false;
    }
    if (has_partial_file(output))
        partial_init(&output->partial, output->file.target_path);
    return true;
}

/* Writes the text that the format holds back until the end. */
static bool finish_text(struct output_sink *output, struct error *error)
{
    bool advised = advisor_finish(&output->advisor, error);
    if (output->shows_progress && output->printer.is_run_open)
        fputs(CLEAR_LINE, stderr);
    printer_flush(&output->printer, &output->text);
    html_finish(&output->page, &output->text);
    gbench_finish(&output->gbench, &output->text);
    bool written = write_text(output, true, error);
    text_free(&output->text);
    if (output->printer.format == FORMAT_FOLDED && !output->is_live && output->printer.run_count &&
        !output->has_text)
        return fail(error, "these results hold no profile to fold");
    return written && advised && !output->write_failed;
}

static bool should_commit(const struct output_sink *output, int status)
{
    if (!output->is_live)
        return status != EXIT_USAGE;
    bool run_ended = output->printer.run_count > 0 && !output->printer.is_run_open;
    return run_ended && (status == EXIT_MEASURED || output->file.old_status.st_size == 0);
}

int output_close(struct output_sink *output, int status, struct error *error)
{
    const struct printer *printer = &output->printer;
    if (output->is_live && (printer->failed_count > 0 || printer->has_failed_selftest))
        status = MAX(status, EXIT_FAILED);
    bool success = finish_text(output, error), committed = false;
    if (success && output->file.target_path && should_commit(output, status))
        success = committed = output_file_commit(&output->file, error);
    else if (has_partial_file(output) && printer->failed_count > 0)
        log_message("%zu of %zu results failed", printer->failed_count, printer->result_count);
    if (has_partial_file(output))
        partial_close(&output->partial, !committed);
    output_file_close(&output->file);
    return success || (status == EXIT_USAGE && !output->write_failed) ? status : EXIT_FAILED;
}
