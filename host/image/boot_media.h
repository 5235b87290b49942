/*
 * Writes boot media: a single UEFI program, the files of a USB drive, or a disk image. Each writer
 * fails rather than destroy a file that is not an earlier, unmodified output of barecount.
 */
#pragma once

#include "host/image/embedded_programs.h"
#include "host/os/file.h"

#define BOOT_MEDIA_RESULTS_DIRECTORY "/barecnt"

/* Returns true if `path` has the name of a results file that a booted image saves. */
bool boot_media_is_results_path(const char *path);

/* One UEFI program for each architecture that the media will boot on. */
struct boot_files {
    struct boot_file {
        const char *path;
        struct memory_file content;
    } items[ARCH_COUNT];
    size_t count;
};

/* Writes `program` to the file `path`. */
bool boot_media_write_program(const char *path, const struct memory_file *program,
                              struct error *error);

/*
 * Writes `files` under the directory `path`, with the options and marker files unless they exist.
 */
bool boot_media_write_directory(const char *path, const struct boot_files *files,
                                struct error *error);

/* Writes a disk image with `files` to `path`, with free space for `results_bytes` of results. */
bool boot_media_write_image(const char *path, const struct boot_files *files,
                            uint64_t results_bytes, struct error *error);
