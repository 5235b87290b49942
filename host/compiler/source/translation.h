/* What toolchain.c, assembler.c and c_unit.c share while they translate one source into an object
 * file. */
#pragma once

#include "host/compiler/source/source.h"
#include "host/os/subprocess.h"

/* The arguments of toolchain_translate_source(). */
struct translation {
    struct compiler *compiler;
    const struct source *source;
    const struct memory_file *object;
    struct text *messages;
    bool needs_debug_info; /* this does not change the generated code */
};

/* Runs the command line `arguments`, which reads the source from `path`. False if the tool fails.
 */
bool translation_run_tool(struct translation *translation, const char *const *arguments,
                          const char *path);

/* Appends `directive` and the quoted file `name` to `text`, so that the tools use that name. */
void translation_add_line_directive(struct text *text, const char *directive, const char *name);

/* Appends to `arguments` a -D option for each constant of `compiler`, for the use of #if. */
void translation_add_constants(struct compiler *compiler, struct string_list *arguments);

/* Returns the preprocessed `text` with the names of those constants in place of their values. */
const char *translation_restore_constants(struct compiler *compiler, const char *text);

/* Assembles `text`, the source after any preprocessing, into the object. False on an error. */
bool translation_run_assembler(struct translation *translation, const char *text);
