/* Finds the paths whose creation or removal would change what a source includes. */
#pragma once

#include "host/compiler/source/driver.h"

/*
 * Fills in the probes of `entry`, whose inputs are the headers that `driver` read for `text`, the
 * content of `source`. Returns false if the result must not be cached, because it depends on the
 * time or on a file that the compiler does not report.
 */
bool include_path_add_probes(struct compiler *compiler, const struct driver *driver,
                             const struct source *source, const char *text,
                             struct cache_entry *entry);
