/*
 * Fuzzes the decoders of large live jobs. The first byte of the input gives the size of a base,
 * which follows it. The rest is decoded as it is, and must also survive a round trip.
 */
#include "live/delta.h"
#include "lib/encode.h"
#include "lib/libc.h"
#include "live/compress.h"
#include "live/packed_job.h"
#include "tests/fuzz/fuzz.h"

static struct bytes get_bytes(const struct text *text)
{
    return (struct bytes){(const uint8_t *)text->data, text->length};
}

static void check_job_round_trip(struct bytes input)
{
    struct job_cache cache = {};
    struct text options = {}, encoded = {}, printable = {}, decoded = {};
    text_append(&options, input.data, input.size);
    struct packed_job job = packed_job_create(&options);
    packed_job_encode(&job, options.data, nullptr, &encoded);
    base91_append(&printable, encoded.data, encoded.length);
    text_truncate(&encoded, 0);
    text_truncate(&decoded, 0);
    assert(base91_decode(printable.data, printable.length, &encoded));
    assert(job_cache_decode(&cache, get_bytes(&encoded), MiB, &decoded));
    assert(decoded.length == input.size && memcmp(decoded.data, input.data, input.size) == 0);
    job_cache_free(&cache);
    text_free(&job.bytes);
    text_free(&options);
    text_free(&encoded);
    text_free(&printable);
    text_free(&decoded);
}

static void check_delta_round_trip(struct bytes base, struct bytes target)
{
    struct text encoded = {}, decoded = {};
    delta_encode(base, target, &encoded);
    assert(delta_decode(base, get_bytes(&encoded), target.size, &decoded));
    assert(target.size == 0 || memcmp(decoded.data, target.data, target.size) == 0);
    text_free(&encoded);
    text_free(&decoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct bytes input = {data, size}, base = bytes_slice(input, 1, data[0]);
    struct bytes rest = bytes_slice(input, 1 + base.size, SIZE_MAX);
    struct job_cache cache = {};
    struct text decoded = {};
    delta_decode(base, rest, 8 * size, &decoded);
    base91_decode((const char *)data, size, &decoded);
    job_cache_decode(&cache, input, 64 * KiB, &decoded);
    job_cache_free(&cache);
    text_free(&decoded);
    /* The encoder's tables make a round trip far slower than decoding. */
    if (crc32_add(0, data, size) % 64 == 0) {
        check_delta_round_trip(base, rest);
        check_job_round_trip(input);
    }
    return 0;
}
