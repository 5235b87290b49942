#include "live/packed_job.h"

#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "live/delta.h"

/* The packed form alternates between text and decoded base64. Each part starts with its size. */
#define PREFIX_SIZE 4
#define MIN_BASE64_LENGTH 256
#define ID_WIDTH 7

/* The start of an encoded job. The output of delta_encode() follows. */
struct header {
    struct sha256 digest, base_digest; /* the second is zeros if there is no base */
    uint32_t size;
};

static struct bytes get_bytes(const struct text *text)
{
    return (struct bytes){(const uint8_t *)text->data, text->length};
}

static bool is_base64_digit(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || character == '+' || character == '/';
}

static void add_part(struct text *packed, const void *bytes, size_t size)
{
    text_append(packed, &(uint32_t){(uint32_t)size}, PREFIX_SIZE);
    text_append(packed, bytes, size);
}

struct packed_job packed_job_create(const struct text *options)
{
    struct packed_job job = {};
    const char *text = text_string(options);
    size_t packed_length = 0;
    for (size_t start = 0, end; start < options->length; start = end + 1) {
        for (end = start; is_base64_digit(text[end]);)
            end++;
        /* Only whole groups of four digits are certain to encode to the same text again. */
        size_t length = (end - start) / 4 * 4, size;
        if (length < MIN_BASE64_LENGTH)
            continue;
        struct arena arena = {};
        const uint8_t *bytes =
            base64_decode(&arena, arena_copy(&arena, text + start, length), &size);
        add_part(&job.bytes, text + packed_length, start - packed_length);
        add_part(&job.bytes, bytes, size);
        packed_length = start + length;
        arena_free(&arena);
    }
    add_part(&job.bytes, text + packed_length, options->length - packed_length);
    job.digest = sha256_compute(get_bytes(&job.bytes));
    return job;
}

static bool unpack_options(struct bytes packed, struct text *options)
{
    for (bool is_text = true; packed.size > 0; is_text = !is_text) {
        size_t size = bytes_read_le(packed, 0, PREFIX_SIZE);
        if (PREFIX_SIZE + size > packed.size)
            return false;
        if (is_text)
            text_append(options, packed.data + PREFIX_SIZE, size);
        else
            base64_append(options, packed.data + PREFIX_SIZE, size);
        packed = bytes_slice(packed, PREFIX_SIZE + size, SIZE_MAX);
    }
    return true;
}

uint64_t packed_job_get_id(const struct packed_job *job)
{
    return bytes_read_le((struct bytes){job->digest.bytes, sizeof(job->digest)}, 0, ID_WIDTH);
}

/* Returns the job of `id_list` that is most like `job`, or an empty one. The caller frees it. */
static struct packed_job load_base(const struct packed_job *job, const char *id_list,
                                   packed_job_load_fn *load)
{
    struct packed_job best = {};
    size_t best_similarity = 0;
    for (uint64_t id; load && scan_digits(&id_list, 16, &id) && *id_list++ == ',';) {
        struct packed_job base = {};
        size_t similarity =
            load(id, &base.bytes)
                ? delta_estimate_similarity(get_bytes(&base.bytes), get_bytes(&job->bytes))
                : 0;
        if (similarity > best_similarity)
            base.digest = sha256_compute(get_bytes(&base.bytes));
        if (similarity <= best_similarity || packed_job_get_id(&base) != id) {
            text_free(&base.bytes);
            continue;
        }
        text_free(&best.bytes);
        best = base;
        best_similarity = similarity;
    }
    return best;
}

static bool has_id(const char *id_list, uint64_t expected_id)
{
    for (uint64_t id; scan_digits(&id_list, 16, &id) && *id_list++ == ',';)
        if (id == expected_id)
            return true;
    return false;
}

void packed_job_encode(const struct packed_job *job, const char *id_list, packed_job_load_fn *load,
                       struct text *out)
{
    bool is_cached = has_id(id_list, packed_job_get_id(job));
    struct packed_job base = is_cached ? *job : load_base(job, id_list, load);
    struct header header = {job->digest, base.digest, (uint32_t)job->bytes.length};
    text_append(out, &header, sizeof(header));
    delta_encode(get_bytes(&base.bytes), get_bytes(&job->bytes), out);
    if (!is_cached)
        text_free(&base.bytes);
}

void job_cache_list_ids(const struct job_cache *cache, struct text *out)
{
    for (size_t i = 0; i < cache->count; i++)
        text_printf(out, "%lX,", packed_job_get_id(&cache->jobs[i]));
}

/* Removes the job with `digest` from `cache` and returns it, or returns an empty job. */
static struct packed_job take_job(struct job_cache *cache, struct sha256 digest)
{
    for (size_t i = 0; i < cache->count; i++) {
        struct packed_job job = cache->jobs[i];
        if (memcmp(&job.digest, &digest, sizeof(digest)) != 0)
            continue;
        cache->count--;
        memmove(&cache->jobs[i], &cache->jobs[i + 1], (cache->count - i) * sizeof(job));
        return job;
    }
    return (struct packed_job){};
}

static void evict_job(struct job_cache *cache, struct sha256 digest)
{
    struct packed_job job = take_job(cache, digest);
    text_free(&job.bytes);
}

/* Each step towards the end of `cache` halves a job's weight, so small jobs rarely evict a library.
 */
static void add_job(struct job_cache *cache, struct packed_job job)
{
    evict_job(cache, job.digest);
    while (cache->count > 0) {
        size_t byte_count = job.bytes.length, victim = 0;
        for (size_t i = 0; i < cache->count; i++) {
            byte_count += cache->jobs[i].bytes.length;
            if (cache->jobs[i].bytes.length >> i <= cache->jobs[victim].bytes.length >> victim)
                victim = i;
        }
        if (cache->count < JOB_CACHE_MAX_COUNT && byte_count <= JOB_CACHE_MAX_BYTES)
            break;
        evict_job(cache, cache->jobs[victim].digest);
    }
    memmove(&cache->jobs[1], &cache->jobs[0], cache->count * sizeof(job));
    cache->jobs[0] = job;
    cache->count++;
}

bool job_cache_decode(struct job_cache *cache, struct bytes encoded, size_t limit,
                      struct text *options)
{
    struct header header;
    if (encoded.size < sizeof(header))
        return false;
    memcpy(&header, encoded.data, sizeof(header));
    struct packed_job base = take_job(cache, header.base_digest), job = {};
    bool is_valid =
        header.size <= MIN(limit, JOB_CACHE_MAX_BYTES) &&
        delta_decode(get_bytes(&base.bytes), bytes_slice(encoded, sizeof(header), SIZE_MAX),
                     header.size, &job.bytes);
    job.digest = sha256_compute(get_bytes(&job.bytes));
    if (!is_valid || memcmp(&job.digest, &header.digest, sizeof(job.digest)) != 0 ||
        !unpack_options(get_bytes(&job.bytes), options)) {
        text_free(&base.bytes);
        text_free(&job.bytes);
        return false;
    }
    if (base.bytes.data)
        add_job(cache, base);
    add_job(cache, job);
    return true;
}

void job_cache_free(struct job_cache *cache)
{
    while (cache->count > 0)
        evict_job(cache, cache->jobs[0].digest);
}
