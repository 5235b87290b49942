/*
 * The results file of this boot. A failure is reported once, and the run continues without the
 * file.
 */
#pragma once

#include "bench/job/job.h"

#define RESULTS_DIRECTORY "\\barecnt"

/* Chooses the file's number, if `job` or the volume allows saving. Creates only the directory. */
void results_file_open(const struct job *job);

/* Closes the file, and prints its path if it was created. */
void results_file_close(void);

/* Returns the file's number, or 0 if nothing is being saved. */
unsigned results_file_get_number(void);

/* Appends `records` to the file and flushes it. Returns false if they were not saved. */
bool results_file_append(const struct text *records);

/* Appends the file `number` of an earlier boot to `content`. Returns false if it cannot be read. */
bool results_file_read(unsigned number, struct text *content);

/* Returns true if barecount may create other files in RESULTS_DIRECTORY. */
bool results_file_can_write(void);
