#include "host/results/results_reader.h"

#include "host/image/boot_media.h"
#include "host/image/disk.h"
#include "host/os/file_guard.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "host/results/log_reader.h"
#include "host/results/record_upgrade.h"
#include "host/results/run_validator.h"
#include "lib/libc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define STDIN_NAME "standard input"

struct results_reader {
    struct sink *sink;
    struct error *error;
    struct arena arena;
    size_t record_count;
    struct run_validator validator;
    const char *name;      /* of the file being read */
    bool has_bad_checksum; /* some line of the input was dropped */
    bool is_reformatted;   /* the file being read has a record with spaces added */
};

static bool handle_record(struct log_reader *reader, struct record *record)
{
    struct results_reader *results = reader->context;
    size_t line_number = reader->newline_count + 1;
    results->record_count++;
    if (!validator_add_record(&results->validator, results->name, line_number, record))
        return true;
    record_upgrade(record);
    return sink_write(results->sink, record, results->error) ||
           fail_in(results->error, "%s:%zu", results->name, line_number);
}

static void handle_dropped(struct log_reader *reader, size_t line_number, const char *reason)
{
    struct results_reader *results = reader->context;
    log_message("%s:%zu: dropped this line: %s", results->name, line_number, reason);
    results->validator.is_incomplete = results->has_bad_checksum = true;
}

static void check_other_line(struct log_reader *reader, const char *line)
{
    struct results_reader *results = reader->context;
    if (results->is_reformatted || !strstr(line, "\"crc\": \""))
        return;
    log_message("%s:%zu: this JSON has been reformatted, so its checksums fail and it is dropped",
                results->name, reader->newline_count + 1);
    results->validator.is_incomplete = results->has_bad_checksum = results->is_reformatted = true;
}

static bool read_log(struct results_reader *results, const char *name, int descriptor)
{
    struct log_reader reader = {.on_record = handle_record,
                                .on_dropped = handle_dropped,
                                .on_text = check_other_line,
                                .context = results};
    results->name = name;
    results->is_reformatted = false;
    char chunk[64 * KiB];
    ssize_t size;
    do
        size = read(descriptor, chunk, sizeof(chunk));
    while (size > 0 && log_reader_feed(&reader, chunk, (size_t)size));
    int saved_errno = errno;
    if (!log_reader_finish(&reader))
        return false;
    return size == 0 || fail(results->error, "%s: %s", name, strerror(saved_errno));
}

/* Reads one boot's results file. An empty one is a boot that ended early, and is only a warning. */
static bool read_saved_run(struct results_reader *results, const char *name, int descriptor)
{
    size_t old_count = results->record_count;
    if (!read_log(results, name, descriptor))
        return false;
    if (results->record_count == old_count) {
        log_message("%s holds no record", name);
        results->validator.is_incomplete = true;
    }
    return true;
}

static int compare_paths(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

/* Reduces `paths` to the results files, oldest first. Fails if there is none. */
static bool filter_results_files(struct results_reader *results, const char *name,
                                 struct string_list *paths)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < paths->count; i++)
        if (boot_media_is_results_path(paths->items[i]))
            paths->items[kept_count++] = paths->items[i];
    paths->count = kept_count;
    if (kept_count == 0)
        return fail(results->error, "%s holds no saved results; has it been booted?", name);
    qsort(paths->items, kept_count, sizeof(paths->items[0]), compare_paths);
    return true;
}

static bool read_from_volume(struct results_reader *results, const char *name,
                             const struct fat_volume *volume, const char *path)
{
    struct subprocess reader;
    if (!disk_open_file(volume, path, &reader, results->error))
        return false;
    name = arena_printf(&results->arena, "%s:%s", name, path);
    if (!read_saved_run(results, name, reader.output)) {
        subprocess_kill(&reader);
        return false;
    }
    /* A power cut can damage one file's clusters and leave the other files intact. */
    struct error damage;
    if (!subprocess_wait(&reader, &damage)) {
        log_message("%s: %s", name, damage.message);
        results->validator.is_incomplete = true;
    }
    return true;
}

static bool read_disk(struct results_reader *results, const char *name, int descriptor)
{
    struct fat_volume volume;
    struct string_list paths = {};
    size_t partitions;
    if (!disk_find_volume(descriptor, BOOT_MEDIA_RESULTS_DIRECTORY, &volume, &partitions,
                          results->error) ||
        !disk_list_files(&volume, BOOT_MEDIA_RESULTS_DIRECTORY, &results->arena, &paths,
                         results->error))
        return fail_in(results->error, "%s", name);
    bool ok = filter_results_files(results, name, &paths);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = read_from_volume(results, name, &volume, paths.items[i]);
    return ok;
}

/* Names are upper-case on a drive that was copied from Windows or mounted with shortname=win95. */
static bool list_directory(struct results_reader *results, const char *directory, bool is_root,
                           struct string_list *paths)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return fail(results->error, "%s: %s", directory, strerror(errno));
    bool ok = true;
    for (struct dirent *entry; ok && (entry = readdir(listing));) {
        const char *path = arena_printf(&results->arena, "%s/%s", directory, entry->d_name);
        if (is_root && !strcasecmp(strrchr(path, '/'), BOOT_MEDIA_RESULTS_DIRECTORY))
            ok = list_directory(results, path, false, paths);
        else
            ARENA_PUSH(&results->arena, paths->items, paths->count, path);
    }
    closedir(listing);
    return ok;
}

/*
 * Opens `path`, or standard input if it is null, and protects it from being the output. Sets
 * `status`. Returns a descriptor, or -1. It is not close-on-exec, since mtools reads a disk through
 * it. A serial port is opened only as a file.
 */
static int open_input(const char *path, struct stat *status, struct error *error)
{
    const char *name = path ?: STDIN_NAME;
    int descriptor = path ? open(path, O_RDONLY | O_NOCTTY) : dup(STDIN_FILENO);
    if (descriptor < 0 || fstat(descriptor, status) != 0)
        error_set(error, "%s: %s", name, strerror(errno));
    else if (file_guard_add_input(name, status, error))
        return descriptor;
    close_if_open(&descriptor);
    return -1;
}

static bool read_directory(struct results_reader *results, const char *directory)
{
    struct string_list paths = {};
    bool ok = list_directory(results, directory, true, &paths) &&
              filter_results_files(results, directory, &paths);
    for (size_t i = 0; ok && i < paths.count; i++) {
        SCOPED_DESCRIPTOR descriptor = open_input(paths.items[i], &(struct stat){}, results->error);
        ok = descriptor >= 0 && read_saved_run(results, paths.items[i], descriptor);
    }
    return ok;
}

/* Reads the file, disk or directory at `path`, which is "-" for standard input. */
static bool read_path(struct results_reader *results, const char *path)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? STDIN_NAME : path;
    struct stat status;
    SCOPED_DESCRIPTOR descriptor = open_input(is_stdin ? nullptr : path, &status, results->error);
    if (descriptor < 0)
        return false;
    size_t old_count = results->record_count;
    results->has_bad_checksum = false;
    bool ok;
    if (S_ISDIR(status.st_mode))
        ok = read_directory(results, name);
    else if (disk_has_boot_sector(descriptor))
        ok = read_disk(results, name, descriptor);
    else
        ok = read_log(results, name, descriptor);
    if (!ok || results->record_count > old_count)
        return ok;
    if (results->has_bad_checksum)
        return fail(results->error,
                    "%s holds no intact record. A checksum covers a record's exact bytes: use the "
                    "file as barecount wrote it, not one that was reformatted or edited",
                    name);
    return fail(results->error,
                "%s holds no intact record. A table cannot be read back: for a log or a "
                "file that can, give `image` or `run` the option --format json",
                name);
}

int results_read_paths(const struct request *requests, size_t count, struct sink *sink,
                       struct error *error)
{
    struct results_reader results = {.sink = sink, .error = error};
    bool ok =
        count > 0 ||
        fail(error, "name a results file, a serial log, a disk image or a USB drive's directory");
    for (size_t i = 0; ok && i < count; i++)
        ok = read_path(&results, requests[i].text);
    if (ok)
        validator_finish(&results.validator);
    validator_free(&results.validator);
    arena_free(&results.arena);
    if (!ok)
        return EXIT_USAGE;
    return results.validator.is_incomplete ? EXIT_FAILED : EXIT_MEASURED;
}

int report_run_command(struct job *job, struct sink *sink, struct error *error)
{
    return results_read_paths(job->requests, job->request_count, sink, error);
}
