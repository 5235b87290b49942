/*
 * File access on the boot volume, the one that the image was loaded from. Paths are UTF-8, relative
 * to its root, with either kind of slash. Without a volume, every path gives EFI_NOT_FOUND.
 */
#pragma once

#include "boot/efi/firmware.h"

/* Opens the boot volume, if it has a file system. */
void volume_open(void);

/* Returns true if the boot volume is open. */
bool volume_exists(void);
/*
 * Returns true for a RAM disk, as after a network boot. Writes to one succeed, but do not persist.
 */
bool volume_is_ram_disk(void);

/* Returns true if `path` can be opened for reading. */
bool volume_has_file(const char *path);
/* Appends the file `path` to `content`. Returns EFI_BAD_BUFFER_SIZE if it exceeds `limit` bytes. */
EFI_STATUS volume_read_file(const char *path, uint64_t limit, struct text *content);

/* Calls `visit` with the name of each entry of the directory `path`, and with `context`. */
EFI_STATUS volume_list_files(const char *path, void (*visit)(const char *name, void *context),
                             void *context);

/*
 * Opens `path` for writing as `file`, creating it if necessary. `attributes` is EFI_FILE_DIRECTORY
 * or 0.
 */
EFI_STATUS volume_create(const char *path, uint64_t attributes, EFI_FILE **file);
/* Like volume_create(), but flushes and closes the file or directory. */
EFI_STATUS volume_touch(const char *path, uint64_t attributes);
/* Writes `bytes` to `file` and flushes it. On success, the device has received the data. */
EFI_STATUS volume_append(EFI_FILE *file, const struct text *bytes);

/* Deletes the file `path`. */
EFI_STATUS volume_delete(const char *path);

/* Closes the volume. After any write, waits for a USB drive to empty its own cache. */
void volume_close(void);
