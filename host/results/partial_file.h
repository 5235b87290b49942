/*
 * The records of a run in progress, saved beside its output X as X.partial. The file remains if the
 * run fails or is killed. A process can have only one.
 */
#pragma once

#include "bench/record/record.h"

struct partial_file {
    const char *output_path;
    struct text path;    /* empty until the file is created, at the first record after `machine` */
    struct text pending; /* records that are not written yet */
    int descriptor;
};

/*
 * Sets up `partial` for `output_path`, and makes SIGINT, SIGTERM and SIGHUP print the file's name.
 */
void partial_init(struct partial_file *partial, const char *output_path);

/* Appends `record` to the file, creating it if necessary. Fails on an I/O error. */
bool partial_add_record(struct partial_file *partial, const struct record *record,
                        struct error *error);

/* Frees `partial`. With `keep`, prints the file's name; otherwise deletes the file. */
void partial_close(struct partial_file *partial, bool keep);
