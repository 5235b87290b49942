/* Finds and checks the archives and object files that a kernel is linked with. */
#pragma once

#include "host/compiler/source/linker.h"

/* Returns the directories that -l searches: those of -L, and then those of `driver` and ld. */
struct string_list libraries_get_directories(struct compiler *compiler,
                                             const struct driver *driver);

/* Returns the path of `file_name` in the first of `directories` that has it, or null. */
const char *libraries_find_file(struct arena *arena, const struct string_list *directories,
                                const char *file_name);

/*
 * Appends the static library of each -l option of `driver` to `inputs`. Fails if one is missing, is
 * only a shared library, or is unusable as for libraries_read_file().
 */
bool libraries_add_named(struct compiler *compiler, const struct driver *driver,
                         struct link_inputs *inputs);

/*
 * Fills in `input` for the --link file at `path`. Fails unless it is an object or an archive for
 * the instruction set of `compiler`, in a format that `driver` can link.
 */
bool libraries_read_file(struct compiler *compiler, const struct driver *driver, const char *path,
                         struct link_input *input);
