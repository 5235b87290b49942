/*
 * The sink that prints records in the job's format, to the job's output file or to standard output.
 */
#pragma once

#include "bench/advisor/advice.h"
#include "bench/report/printer.h"
#include "host/os/exit_status.h"
#include "host/results/gbench_json.h"
#include "host/results/html.h"
#include "host/results/output_file.h"
#include "host/results/partial_file.h"

struct output_sink {
    struct sink sink; /* where the command writes its records */
    struct advisor advisor;
    struct printer printer;
    struct html_page page;
    struct gbench_document gbench;
    struct output_file file;
    struct partial_file partial; /* used by a live run whose output is a regular file */
    bool is_live;                /* the records come from a run in progress: flush each one */
    bool shows_progress;
    bool has_text, write_failed;
    struct text text;
};

/*
 * Fails if the `argc` words of `argv` look like `report -o r?.json`, where a glob has made the
 * first input the output of `job`.
 */
bool output_check_arguments(const struct job *job, char *const *argv, size_t argc,
                            struct error *error);

/*
 * Opens the output of `job`, and sets `output->sink`. Fails if the path or the format is unusable.
 */
bool output_open(struct output_sink *output, const struct job *job, struct error *error);

/*
 * Finishes and frees `output`. Takes the command's exit `status` so far, and returns its final one.
 * An output file is written only if it is complete, and a failed run never replaces earlier
 * results.
 */
int output_close(struct output_sink *output, int status, struct error *error);
