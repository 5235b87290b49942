/* The `list` subcommand, for the barecount command and for an image's prompt. */
#pragma once

#include "bench/job/job.h"

/* The values are the command's exit statuses. */
enum list_status { LIST_OK, LIST_NO_MATCH, LIST_USAGE_ERROR };

struct list_output {
    /* If not null, the source that it returns for each built-in kernel is listed instead. */
    const char *(*get_source)(const char *arch, size_t index);
    struct text out;      /* the caller frees it */
    struct error warning; /* why the list is incomplete, or empty */
};

/* Appends to `list->out` what `job` asks for: its requests are the subject and the pattern. */
enum list_status list_write(struct list_output *list, const struct job *job, struct error *error);
