/* Tests the compression of large jobs, and the machine's cache of them. */
#include "lib/encode.h"
#include "live/compress.h"
#include "live/packed_job.h"
#include "tests/unit/support/unit.h"

#define CALL_COUNT 2000

/* The command's copy of the last job. */
static struct packed_job saved;

static bool load_saved_job(uint64_t id, struct text *bytes)
{
    text_append(bytes, saved.bytes.data, saved.bytes.length);
    return id == packed_job_get_id(&saved);
}

/* Returns options with random code, after `shift` more bytes that move the target of each call. */
static struct text make_options(uint64_t seed, size_t call_count, uint32_t shift)
{
    struct text code = {}, options = {};
    text_repeat(&code, 'n', shift);
    for (size_t i = 0; i < call_count; i++) {
        for (uint64_t count = random_next(&seed) % 40; count > 0; count--)
            text_repeat(&code, (char)(random_next(&seed) % 128), 1);
        text_add(&code, "\xe8");
        text_append(&code, &(uint32_t){(uint32_t)random_next(&seed) % 100000 + shift},
                    sizeof(uint32_t));
    }
    text_add(&options, "--program '{\"bytes\":\"");
    base64_append(&options, code.data, code.length);
    text_add(&options, "\"}'\n");
    text_free(&code);
    return options;
}

/* Sends `options` to `cache`, and frees them. Returns the encoded size, or 0 if it is rejected. */
static size_t send_job(struct job_cache *cache, struct text options)
{
    struct text ids = {}, encoded = {}, decoded = {};
    struct packed_job job = packed_job_create(&options);
    job_cache_list_ids(cache, &ids);
    packed_job_encode(&job, text_string(&ids), load_saved_job, &encoded);
    size_t size = encoded.length;
    if (job_cache_decode(cache, (struct bytes){(uint8_t *)encoded.data, size}, MiB, &decoded))
        assert_string_equal(decoded.data, options.data);
    else
        size = 0;
    text_free(&saved.bytes);
    saved = job;
    text_free(&ids);
    text_free(&encoded);
    text_free(&decoded);
    text_free(&options);
    return size;
}

TEST(test_sha256_matches_fips_examples)
{
    const char *text = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
    assert_memory_equal(sha256_compute((struct bytes){(const uint8_t *)text, 3}).bytes,
                        "\xba\x78\x16\xbf\x8f\x01\xcf\xea\x41\x41\x40\xde\x5d\xae\x22\x23"
                        "\xb0\x03\x61\xa3\x96\x17\x7a\x9c\xb4\x10\xff\x61\xf2\x00\x15\xad",
                        32);
    assert_memory_equal(sha256_compute((struct bytes){(const uint8_t *)text, strlen(text)}).bytes,
                        "\x24\x8d\x6a\x61\xd2\x06\x38\xb8\xe5\xc0\x26\x93\x0c\x3e\x60\x39"
                        "\xa3\x3c\xe4\x59\x64\xff\x21\x67\xf6\xec\xed\xd4\x19\xdb\x06\xc1",
                        32);
}

TEST(test_base91_round_trips_with_safe_characters)
{
    uint64_t seed = 1;
    struct text bytes = {};
    while (bytes.length < 60) {
        struct text encoded = {}, decoded = {};
        text_repeat(&bytes, (char)(random_next(&seed) % 3 ? random_next(&seed) : 0), 1);
        base91_append(&encoded, bytes.data, bytes.length);
        assert_null(strpbrk(encoded.data, COMPRESS_RESERVED));
        assert_true(base91_decode(encoded.data, encoded.length, &decoded));
        assert_int_equal(decoded.length, bytes.length);
        assert_memory_equal(decoded.data, bytes.data, bytes.length);
        text_free(&encoded);
        text_free(&decoded);
    }
    text_free(&bytes);
}

TEST(test_repeated_and_relinked_jobs_are_small)
{
    struct job_cache cache = {};
    size_t first_size = send_job(&cache, make_options(1, CALL_COUNT, 0));
    assert_true(first_size > 20 * CALL_COUNT);
    assert_in_range(send_job(&cache, make_options(1, CALL_COUNT, 0)), 1, 100);
    assert_in_range(send_job(&cache, make_options(1, CALL_COUNT, 48)), 1, first_size / 50);
    /* A command that has no copy can still repeat a job. */
    text_truncate(&saved.bytes, 0);
    assert_in_range(send_job(&cache, make_options(1, CALL_COUNT, 0)), 1, 100);
    job_cache_free(&cache);
}

TEST(test_corrupt_copies_give_no_wrong_job)
{
    struct job_cache cache = {};
    size_t first_size = send_job(&cache, make_options(2, 200, 0));
    saved.bytes.data[1000] ^= 1;
    assert_true(send_job(&cache, make_options(2, 200, 16)) > first_size / 2);
    cache.jobs[0].bytes.data[1000] ^= 1;
    assert_int_equal(send_job(&cache, make_options(2, 200, 16)), 0);
    assert_true(send_job(&cache, make_options(2, 200, 16)) > 0);
    job_cache_free(&cache);
}

TEST(test_cache_is_bounded_and_keeps_a_large_job)
{
    struct job_cache cache = {};
    send_job(&cache, make_options(3, CALL_COUNT, 0));
    for (uint64_t seed = 4; seed < 4 + JOB_CACHE_MAX_COUNT; seed++)
        assert_true(send_job(&cache, make_options(seed, 2, 0)) > 0);
    assert_int_equal(cache.count, JOB_CACHE_MAX_COUNT);
    assert_in_range(send_job(&cache, make_options(3, CALL_COUNT, 0)), 1, 100);
    job_cache_free(&cache);
}
