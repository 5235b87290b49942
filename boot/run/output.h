/* Displays records: as a table on the screen, and in the job's format on the serial port. */
#pragma once

#include "bench/advisor/advice.h"
#include "bench/report/printer.h"

/* Where the records of a job go. It is zeroed for the job that the machine boots with. */
struct output_mode {
    bool is_interactive; /* the job was typed at the prompt, so records are never echoed */
    /* If set, receives each record without its newline, and nothing is displayed or saved. */
    void (*send)(const char *line, size_t length);
};

struct run_output {
    struct output_mode mode;
    struct advisor advisor;
    struct printer screen, serial;
    struct sink sink;        /* the input of `advisor` */
    bool echoes_records;     /* no file is being saved, so the serial port gets the records */
    size_t progress_width;   /* of the progress line on the screen, or 0 */
    struct text unsent;      /* records not yet echoed, kept in case saving fails */
    struct text serial_text; /* the serial port's table, held back while records are echoed */
};

/* Sets up `output` for the format of `job` and for `mode`. */
void output_init(struct run_output *output, const struct job *job, struct output_mode mode);

/*
 * Selects a screen mode in which the portrait's summary stays visible. Call it before
 * output_show().
 */
void output_reserve_rows(struct run_output *output);

/*
 * Displays the lines of `records`, and frees `records`. `is_saved` says if the results file has
 * them.
 */
void output_show(struct run_output *output, struct text *records, bool is_saved);

/* Displays what the formats still hold, and frees `output`. */
void output_finish(struct run_output *output);
