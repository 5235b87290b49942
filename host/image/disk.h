/*
 * Accesses FAT volumes in disk images and devices, with sfdisk and mtools. A path on a volume
 * starts with a slash. Each function that takes an `error` returns false if a tool fails.
 */
#pragma once

#include "host/os/subprocess.h"
#include "lib/arena.h"
#include "lib/string_list.h"

/* A volume at an offset in an open file. */
struct fat_volume {
    char name[64]; /* the argument of mtools' -i option */
};

/*
 * Partitions and formats the empty file `disk` to `size` bytes, a multiple of 1 MiB; sets `volume`.
 */
bool disk_create(const struct memory_file *disk, uint64_t size, struct fat_volume *volume,
                 struct error *error);

/* Creates the directory `path` on `volume`. */
bool disk_add_directory(const struct fat_volume *volume, const char *path, struct error *error);

/* Copies `content` to the file `path` on `volume`. */
bool disk_add_file(const struct fat_volume *volume, const char *path,
                   const struct memory_file *content, struct error *error);

/* Returns true if the file `descriptor` starts with a boot sector. */
bool disk_has_boot_sector(int descriptor);

/*
 * Sets `volume` to the one that contains `directory`: the entire disk `descriptor`, or else one of
 * its partitions, whose count is stored in `*partition_count`. Subprocesses must be able to
 * inherit `descriptor`. Fails if there is no such volume.
 */
bool disk_find_volume(int descriptor, const char *directory, struct fat_volume *volume,
                      size_t *partition_count, struct error *error);

/* Appends the paths of all files under `directory` on `volume` to `paths`, allocated in `arena`. */
bool disk_list_files(const struct fat_volume *volume, const char *directory, struct arena *arena,
                     struct string_list *paths, struct error *error);

/* Starts the subprocess `reader`, whose standard output is the file `path` on `volume`. */
bool disk_open_file(const struct fat_volume *volume, const char *path, struct subprocess *reader,
                    struct error *error);

/* Appends the file `path` on `volume` to `content`. */
bool disk_read_file(const struct fat_volume *volume, const char *path, struct text *content,
                    struct error *error);
