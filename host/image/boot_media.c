#include "host/image/boot_media.h"

#include "bench/job/job.h"
#include "host/image/disk.h"
#include "host/image/pe.h"
#include "host/os/atomic_write.h"
#include "host/os/file_guard.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "lib/libc.h"
#include "lib/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARKER_PATH BOOT_MEDIA_RESULTS_DIRECTORY "/barecnt.txt"
#define OPTIONS_PATH "/barecount.cfg"

#define MAX_PROGRAM_BYTES (2 * JOB_MAX_TEXT)
/* FAT32 needs at least 65,525 clusters. */
#define MIN_DISK_BYTES (64 * MiB)

/*
 * is_unmodified() compares these texts exactly, so after any change existing images are not
 * replaced.
 */
static const char marker_text[] =
    "This stick boots barecount, which measures small pieces of code with the CPU's own\r\n"
    "counters. It installs nothing, and writes only to a volume that has this file.\r\n"
    "\r\n"
    "Each boot saves its results in this folder: run00001.jsl, run00002.jsl and so on.\r\n"
    "They are JSON Lines. On Linux, `barecount report FOLDER` shows them as tables.\r\n"
    "To choose what is measured, edit barecount.cfg at the top of the stick.\r\n";

static const char options_text[] =
    "# Options for barecount, read at each boot. Edit this file in Notepad or any editor.\r\n"
    "# A line that starts with # is ignored: take the # off an example to use it.\r\n"
    "# Kernels or events named here replace those that the stick was made with.\r\n"
    "\r\n"
    "# Built-in kernels, by name or by pattern:\r\n"
    "#latency/imul\r\n"
    "#throughput/*\r\n"
    "\r\n"
    "# Events, by portable name, vendor name or raw code. Cycles and instructions are\r\n"
    "# always counted.\r\n"
    "#-e branches,branch-misses\r\n"
    "\r\n"
    "# The cores to measure on: numbers, ranges, all, performance or efficiency.\r\n"
    "#--cpus 0,2,4-7\r\n"
    "\r\n"
    "# The seconds that each kernel may take:\r\n"
    "#--timeout 30\r\n"
    "\r\n"
    "# What to do at the end: wait, shutdown, reboot or exit.\r\n"
    "#--then shutdown\r\n";

static const char *const directories[] = {"/EFI", "/EFI/BOOT", BOOT_MEDIA_RESULTS_DIRECTORY};

static const struct text_file {
    const char *path, *text;
} text_files[] = {{MARKER_PATH, marker_text}, {OPTIONS_PATH, options_text}};

bool boot_media_is_results_path(const char *path)
{
    const char *slash = strrchr(path, '/');
    return glob_match("run*.jsl", slash ? slash + 1 : path);
}

/*
 * Checks that `path` may be written. Sets `*descriptor` to its existing file, or to -1 if there is
 * nothing to lose: no file, or an empty one such as mktemp creates.
 */
static bool open_existing(const char *path, int *descriptor, struct error *error)
{
    struct stat status;
    *descriptor = -1;
    if (!file_is_replaceable(path, error))
        return false;
    if (stat(path, &status) != 0)
        return true;
    if (!file_guard_add_output(path, &status, error))
        return false;
    if (status.st_size > 0 && (*descriptor = open(path, O_RDONLY)) < 0)
        return fail(error, "%s: %s", path, strerror(errno));
    return true;
}

static bool check_existing_program(const char *path, struct error *error)
{
    SCOPED_DESCRIPTOR descriptor = -1;
    bool ok = open_existing(path, &descriptor, error);
    if (descriptor < 0)
        return ok;
    SCOPED_TEXT content = {};
    ok = file_read_descriptor(descriptor, MAX_PROGRAM_BYTES, &content) &&
         pe_is_barecount(content.data, content.length);
    return ok || fail(error, "%s is not a barecount image, so it is left as it is", path);
}

bool boot_media_write_program(const char *path, const struct memory_file *program,
                              struct error *error)
{
    return check_existing_program(path, error) && file_replace(path, program, error);
}

static bool create_directory(const char *path, struct error *error)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST ||
           fail(error, "%s: %s", path, strerror(errno));
}

/* An existing file is kept, because the user may have edited it. */
static bool write_text_file(const char *path, const char *text, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        SCOPED_FILE content;
        memory_file_create(&content, text, strlen(text));
        return file_replace(path, &content, error);
    }
    SCOPED_TEXT existing = {};
    struct error ignored;
    bool is_readable = S_ISREG(status.st_mode) && file_read(path, MiB, &existing, &ignored);
    if (!is_readable || strcmp(text_string(&existing), text) != 0)
        log_message("kept %s, which differs from a new one", path);
    return true;
}

bool boot_media_write_directory(const char *path, const struct boot_files *files,
                                struct error *error)
{
    SCOPED_ARENA arena = {};
    bool ok = true;
    for (size_t i = 0; ok && i < files->count; i++)
        ok =
            check_existing_program(arena_printf(&arena, "%s%s", path, files->items[i].path), error);
    ok = ok && create_directory(path, error);
    for (size_t i = 0; ok && i < ARRAY_SIZE(directories); i++)
        ok = create_directory(arena_printf(&arena, "%s%s", path, directories[i]), error);
    for (size_t i = 0; ok && i < ARRAY_SIZE(text_files); i++)
        ok = write_text_file(arena_printf(&arena, "%s%s", path, text_files[i].path),
                             text_files[i].text, error);
    for (size_t i = 0; ok && i < files->count; i++)
        ok = file_replace(arena_printf(&arena, "%s%s", path, files->items[i].path),
                          &files->items[i].content, error);
    return ok;
}

/* Returns true if `path` on `volume` is a barecount program or an unedited text file. */
static bool is_unmodified(const struct fat_volume *volume, const char *path)
{
    SCOPED_TEXT content = {};
    struct error ignored;
    for (size_t i = 0; i < ARRAY_SIZE(text_files); i++)
        if (!strcasecmp(path, text_files[i].path) &&
            disk_read_file(volume, path, &content, &ignored))
            return strcmp(text_string(&content), text_files[i].text) == 0;
    for (size_t i = 0; i < ARCH_COUNT; i++)
        if (!strcasecmp(path, embedded_program_get(i).path) &&
            disk_read_file(volume, path, &content, &ignored))
            return pe_is_barecount(content.data, content.length);
    return false;
}

static bool check_volume_files(const char *path, const struct fat_volume *volume,
                               struct error *error)
{
    SCOPED_ARENA arena = {};
    struct string_list files = {};
    bool ok = disk_list_files(volume, "/", &arena, &files, error);
    for (size_t i = 0; ok && i < files.count; i++)
        if (boot_media_is_results_path(files.items[i]))
            ok = fail(error, "%s holds saved results: move or delete it first", path);
    for (size_t i = 0; ok && i < files.count; i++)
        if (!is_unmodified(volume, files.items[i]))
            ok = fail(error,
                      "%s holds %s, which is not as this version writes it: move or delete the "
                      "image first",
                      path, files.items[i]);
    return ok;
}

static bool check_existing_image(const char *path, struct error *error)
{
    SCOPED_DESCRIPTOR descriptor = -1;
    bool ok = open_existing(path, &descriptor, error);
    if (descriptor < 0)
        return ok;
    struct fat_volume volume;
    size_t partition_count;
    ok = disk_has_boot_sector(descriptor) &&
         disk_find_volume(descriptor, BOOT_MEDIA_RESULTS_DIRECTORY, &volume, &partition_count,
                          error);
    if (ok && partition_count == 1)
        return check_volume_files(path, &volume, error);
    return fail(error, "%s is not a barecount image, so it is left as it is", path);
}

static bool populate_volume(const struct fat_volume *volume, const struct boot_files *files,
                            struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < ARRAY_SIZE(directories); i++)
        ok = disk_add_directory(volume, directories[i], error);
    for (size_t i = 0; ok && i < ARRAY_SIZE(text_files); i++) {
        SCOPED_FILE content;
        memory_file_create(&content, text_files[i].text, strlen(text_files[i].text));
        ok = disk_add_file(volume, text_files[i].path, &content, error);
    }
    for (size_t i = 0; ok && i < files->count; i++)
        ok = disk_add_file(volume, files->items[i].path, &files->items[i].content, error);
    return ok;
}

bool boot_media_write_image(const char *path, const struct boot_files *files,
                            uint64_t results_bytes, struct error *error)
{
    uint64_t content_bytes = results_bytes;
    for (size_t i = 0; i < files->count; i++)
        content_bytes += (uint64_t)lseek(files->items[i].content.descriptor, 0, SEEK_END);
    uint64_t overhead_bytes = content_bytes / 32 + 4 * MiB; /* two FATs and two partition tables */
    uint64_t size = MAX(ALIGN_UP(content_bytes + overhead_bytes, MiB), MIN_DISK_BYTES);
    struct fat_volume volume;
    SCOPED_FILE disk = memory_file_create_empty();
    if (!disk_create(&disk, size, &volume, error) || !populate_volume(&volume, files, error))
        return false;
    return check_existing_image(path, error) && file_replace(path, &disk, error);
}
