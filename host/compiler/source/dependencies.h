/*
 * Tracks the files that a compiler or an assembler opens itself, for #include, #embed or .incbin.
 */
#pragma once

#include "host/os/file.h"
#include "lib/string_list.h"

/*
 * Runs `arguments` as subprocess_execute() does with SUBPROCESS_LIMITED, and registers the files
 * that gcc, as or nasm read as inputs (host/os/file_guard.h). Fails if one is also an output.
 */
bool dependencies_run_tool(const char *const arguments[], struct text *output, struct error *error);

/* Replaces `path` by the next unescaped word of the Make rule at `*cursor`. False at the end. */
bool dependencies_read_path(const char **cursor, struct text *path);

/* Returns true if `path` is that of a memory file. */
bool dependencies_is_memory_file(const char *path);

/*
 * Appends to `paths` each existing file that the Make `rule` names, except memory files and those
 * in `excluded_directory`, which may be null.
 */
void dependencies_read_rule(struct arena *arena, const struct memory_file *rule,
                            const char *excluded_directory, struct string_list *paths);

/* Registers the existing files among `paths` as inputs. Fails if one is also an output. */
bool dependencies_register(const struct string_list *paths, struct error *error);

/* From now on, appends each registered path and a NUL to `file`, which must stay open. */
void dependencies_set_log(const struct memory_file *file);
