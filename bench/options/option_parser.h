/*
 * The one parser of options: on the command line, in an options file, in an image's plan and in
 * its load options.
 */
#pragma once

#include "bench/job/job.h"

/* Set `job`, and zero the rest. */
struct option_parser {
    struct job *job;
    uint64_t inherited_options; /* a bit for each enum option_id whose next use replaces its list */
    unsigned file_depth;        /* of nested @FILE arguments */
    size_t text_bytes;          /* parsed so far */
    const char *last_file;      /* the path of the last @FILE that was read, or null */
};

/* Copies `count` `arguments` into the job's arena and applies them. Stops at the first error. */
bool option_parse_argv(struct option_parser *parser, const char *const *arguments, size_t count,
                       struct error *error);

/*
 * Applies the options in `size` `bytes` of UTF-8 or UTF-16 text with any line endings. Stops at the
 * first error, whose message starts with `name` and the line number.
 */
bool option_parse_text(struct option_parser *parser, const char *name, const void *bytes,
                       size_t size, struct error *error);

/* Makes the kernels, events and measurements so far defaults, which the next ones given replace. */
void option_end_layer(struct option_parser *parser);

/* Fails if `job` has an option that its mode does not accept, or lacks a kernel that it needs. */
bool option_check_mode(const struct job *job, struct error *error);

/* Returns the name of an option that `job` has among `ids`, a bit for each option_id; or null. */
const char *option_find_given(const struct job *job, uint64_t ids);

/* Appends the --help text of the options that are valid in `context` and `mode` to `out`. */
void option_write_help(unsigned context, enum mode mode, struct text *out);
