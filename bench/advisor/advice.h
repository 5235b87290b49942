/* The advisor: applies rules to a result, and writes a record that says what limits the kernel. */
#pragma once

#include "bench/advisor/advice_cache.h"
#include "bench/advisor/rules.h"
#include "bench/record/record.h"

/* A filter in front of a sink. It inserts an "advice" record after each result that needs one. */
struct advisor {
    struct sink next;
    const struct rules *rules; /* null until the built-in rules are first needed */
    bool is_forced;            /* advise on every result, not only on those that request it */
    bool is_deferred;          /* the input is saved records, so saved advice may come next */
    bool has_advised;          /* on the last result */
    struct arena arena;
    struct advice_cache cache;
    struct text pending; /* advice that `next` has not received yet */
};

/*
 * Appends the advice of `rules` on `result` to `out`, or nothing if `result` has no counts. It uses
 * and updates `cache`.
 */
void advice_write(const struct rules *rules, struct advice_cache *cache, const struct json *result,
                  struct text *out);

/* Sets up `advisor` with the options of `job` to write to `next`. Returns the sink for its input.
 */
struct sink advisor_init(struct advisor *advisor, const struct job *job, struct sink next);

/* Writes any pending advice, and frees `advisor`. Returns false if the next sink fails. */
bool advisor_finish(struct advisor *advisor, struct error *error);
