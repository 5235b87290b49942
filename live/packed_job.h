/*
 * A large job, in the form that both ends cache and that later jobs are compressed against: its
 * options with each long run of base64 decoded.
 */
#pragma once

#include "lib/text.h"
#include "live/sha256.h"

/* A job whose options are shorter is sent as text, without the cache. */
#define PACKED_JOB_MIN_SIZE (8 * KiB)
/* The IDs of this many fit in a frame. */
#define JOB_CACHE_MAX_COUNT 8
#define JOB_CACHE_MAX_BYTES (64 * MiB)

struct packed_job {
    struct text bytes;
    struct sha256 digest;
};

/* The jobs that a machine keeps, the most recently used first. Zero-initialize it. */
struct job_cache {
    struct packed_job jobs[JOB_CACHE_MAX_COUNT];
    size_t count;
};

/* Returns the packed form of `options`. The caller frees its `bytes`. */
struct packed_job packed_job_create(const struct text *options);

/* Returns the number by which a machine lists `job`: the start of its digest. */
uint64_t packed_job_get_id(const struct packed_job *job);

/* Reads the `bytes` of the packed job `id` that an earlier command saved. False if there is none.
 */
typedef bool packed_job_load_fn(uint64_t id, struct text *bytes);

/*
 * Appends `job` to `out`, compressed against the most similar of the jobs in `id_list` that it is
 * or that `load` finds. `id_list` is from job_cache_list_ids(), and `load` may be null.
 */
void packed_job_encode(const struct packed_job *job, const char *id_list, packed_job_load_fn *load,
                       struct text *out);

/* Appends the IDs of the jobs of `cache` to `out`, each as hexadecimal digits and a comma. */
void job_cache_list_ids(const struct job_cache *cache, struct text *out);

/*
 * Decodes the job `encoded`, adds it to `cache`, and appends its options to `options`. Returns
 * false if it is malformed, exceeds `limit` bytes or has the wrong digest; its base is then
 * evicted.
 */
bool job_cache_decode(struct job_cache *cache, struct bytes encoded, size_t limit,
                      struct text *options);

/* Frees the jobs of `cache`, which is then empty. */
void job_cache_free(struct job_cache *cache);
