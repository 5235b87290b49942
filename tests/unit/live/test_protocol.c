/* Tests the client and the server together, over a seeded link that drops and corrupts bytes. */
#include "bench/record/record.h"
#include "live/client.h"
#include "live/compress.h"
#include "live/server.h"
#include "tests/unit/support/unit.h"

#define FIFO_SIZE 16
#define MAX_STEPS 100000

/* The server runs a job by sending `record_count` records, one per step, that quote its options. */
static struct {
    struct server server;
    struct client client;
    uint64_t seed;
    unsigned one_in; /* one byte in this many is corrupted; 0 for none */
    size_t record_count, sent_count, run_count, byte_count;
    struct text options, sent, received, base;
    bool ended;
} sim;

static int reset_simulation(void **)
{
    server_free(&sim.server);
    client_free(&sim.client);
    text_free(&sim.options);
    text_free(&sim.sent);
    text_free(&sim.received);
    text_free(&sim.base);
    memset(&sim, 0, sizeof(sim));
    sim.record_count = 3;
    return 0;
}

static bool roll_one_in(unsigned one_in)
{
    return one_in && random_next(&sim.seed) % one_in == 0;
}

/* Empties `from`, and returns the bytes that arrive at the other end. */
static struct text transmit_bytes(struct text *from)
{
    struct text to = {};
    sim.byte_count += from->length;
    for (size_t i = 0; i < from->length; i++) {
        if (roll_one_in(10 * sim.one_in))
            text_add(&to, "\033[2JBdsDxe: `loading| Boot0001\r\n");
        if (!roll_one_in(sim.one_in))
            text_append(&to, from->data + i, 1);
        else if (roll_one_in(2))
            text_repeat(&to, (char)random_next(&sim.seed), 1);
    }
    text_truncate(from, 0);
    return to;
}

static void send_record(void)
{
    struct text record = {};
    record_open(&record, sim.sent_count++ == 0 ? "machine" : "result");
    json_put_string(&record, "options", sim.sent_count == 1 ? "" : sim.options.data);
    for (uint64_t i = 0, seed = 1; sim.sent_count == 1 && i < 80; i++)
        json_put_hex(&record, "fact", random_next(&seed));
    json_put_integer(&record, "ticket", sim.server.connection_id);
    record_close(&record, 0);
    text_add(&sim.sent, record.data);
    server_send_record(&sim.server, record.data, record.length - 1);
    text_free(&record);
}

static void step_server(void)
{
    struct text bytes = transmit_bytes(&sim.client.out);
    if (sim.server.is_running && sim.one_in && roll_one_in(2))
        text_truncate(&bytes, FIFO_SIZE);
    for (size_t i = 0; i < bytes.length; i++) {
        if (server_receive_byte(&sim.server, bytes.data[i]) != RECEIVED_JOB)
            continue;
        text_truncate(&sim.options, 0);
        assert_true(server_read_job(&sim.server, &sim.options));
        sim.run_count++;
        sim.sent_count = 0;
    }
    text_free(&bytes);
    if (sim.server.is_running && sim.sent_count < sim.record_count && !sim.server.stop_requested)
        send_record();
    else if (sim.server.is_running)
        server_finish_job(&sim.server, MESSAGE_END, sim.server.stop_requested ? "stopped" : "");
}

static void step_both_ends(void)
{
    step_server();
    struct text bytes = transmit_bytes(&sim.server.out), message = {};
    for (size_t i = 0; i < bytes.length; i++)
        client_receive_byte(&sim.client, bytes.data[i]);
    /* Retransmit after a step without traffic, and sometimes prematurely. */
    if ((bytes.length == 0 && sim.client.out.length == 0) || (sim.one_in && roll_one_in(8)))
        client_retransmit(&sim.client);
    for (enum message_kind kind; client_read_message(&sim.client, &kind, &message);) {
        assert_true(kind != 0 && !sim.ended);
        sim.ended = kind == MESSAGE_END;
        if (kind != MESSAGE_BASE)
            text_printf(&sim.received, sim.ended ? "%s" : "%s\n", text_string(&message));
    }
    text_free(&bytes);
    text_free(&message);
}

static void start_job(const char *options)
{
    text_truncate(&sim.base, 0);
    text_add(&sim.base, text_string(&sim.client.context.base));
    client_free(&sim.client);
    client_start(&sim.client, (uint32_t)random_next(&sim.seed) | 1,
                 sim.base.data ? sim.base.data : "",
                 &(struct text){.data = (char *)options, .length = strlen(options)});
    text_truncate(&sim.sent, 0);
    text_truncate(&sim.received, 0);
    sim.ended = false;
    sim.byte_count = 0;
}

static void step_until(enum client_state state)
{
    for (int steps = 0; !sim.ended && sim.client.state < state; steps++) {
        assert_true(steps < MAX_STEPS);
        step_both_ends();
    }
}

static void check_job(const char *options)
{
    size_t run_count = sim.run_count;
    start_job(options);
    step_until(CLIENT_STOPPED);
    assert_true(sim.ended);
    assert_int_equal(sim.run_count, run_count + 1);
    assert_string_equal(sim.options.data, options);
    assert_string_equal(sim.received.data, sim.sent.data);
}

/* Returns `size` random nonzero bytes, with repeats at short and long distances. */
static struct text make_random_text(size_t size)
{
    struct text text = {};
    text_repeat(&text, 'x', size);
    for (size_t at = 0, distance = 0; at < size; at++) {
        if (roll_one_in(20))
            distance = at > 0 && roll_one_in(2) ? 1 + random_next(&sim.seed) % at : 0;
        text.data[at] =
            (char)(distance ? text.data[at - distance] : (char)(1 + random_next(&sim.seed) % 255));
    }
    return text;
}

TEST(test_compress_round_trips_with_safe_characters)
{
    for (int i = 0; i < 60; i++) {
        struct text dictionary = make_random_text(random_next(&sim.seed) % 300);
        struct text text = make_random_text(random_next(&sim.seed) % BIT(i % 18));
        struct text compressed = {}, restored = {};
        text_add(&text, dictionary.data);
        text_repeat(&text, 0, 1000);
        compress_text(dictionary.data, text.data, text.length, &compressed);
        for (size_t at = 0; at < compressed.length; at++)
            assert_in_range(compressed.data[at], ' ', '}');
        assert_null(strpbrk(compressed.data, COMPRESS_RESERVED));
        assert_false(decompress_text(dictionary.data, compressed.data, compressed.length,
                                     text.length - 1, &restored));
        assert_true(decompress_text(dictionary.data, compressed.data, compressed.length,
                                    text.length, &restored));
        assert_int_equal(restored.length, text.length);
        assert_memory_equal(restored.data, text.data, text.length);
        text_free(&dictionary);
        text_free(&text);
        text_free(&compressed);
        text_free(&restored);
    }
    assert_false(decompress_text("", "a^0100", 6, MiB, &(struct text){}));
    assert_false(decompress_text("", "a^00", 4, MiB, &(struct text){}));
}

TEST(test_job_runs_exactly_once_on_lossy_link)
{
    static const unsigned rates[] = {0, 1000, 200, 80};
    for (size_t job = 0; job < 400; job++) {
        struct text options = make_random_text(1 + random_next(&sim.seed) % BIT(job % 13));
        sim.one_in = rates[job % ARRAY_SIZE(rates)];
        sim.record_count = 1 + job % 5;
        check_job(options.data);
        text_free(&options);
    }
}

TEST(test_retransmission_overhead_is_bounded)
{
    struct text options = make_random_text(256 * KiB);
    sim.record_count = 1;
    check_job(options.data);
    size_t clean = sim.byte_count;
    job_cache_free(&sim.server.cache);
    sim.one_in = 1000;
    check_job(options.data);
    assert_in_range(sim.byte_count, clean, clean * 13 / 10);
    text_free(&options);
}

TEST(test_machine_record_is_resent_only_if_cache_is_corrupt)
{
    check_job("a");
    size_t first = sim.byte_count;
    check_job("b");
    assert_in_range(sim.byte_count, 0, first / 3);
    sim.client.context.base.data[40]++;
    check_job("c");
    assert_in_range(sim.byte_count, first * 9 / 10, first * 11 / 10);
}

TEST(test_server_ignores_replayed_request)
{
    start_job("a");
    step_until(CLIENT_SENDING);
    struct text replay = {};
    text_add(&replay, sim.client.out.data);
    for (int i = 0; i < 10; i++) {
        text_add(&sim.client.out, replay.data);
        step_both_ends();
    }
    server_free(&sim.server);
    sim.server = (struct server){};
    text_add(&sim.client.out, replay.data);
    step_both_ends();
    assert_int_equal(sim.run_count, 1);
    text_free(&replay);
}

TEST(test_client_detects_reboot_without_resending_job)
{
    start_job("a");
    step_until(CLIENT_RECEIVING);
    server_free(&sim.server);
    sim.server = (struct server){};
    step_until(CLIENT_STOPPED);
    assert_int_equal(sim.client.state, CLIENT_REBOOTED);
    assert_int_equal(sim.run_count, 1);
    check_job("b");
}

TEST(test_new_client_preempts_running_job)
{
    sim.record_count = 1000;
    start_job("old");
    step_until(CLIENT_RECEIVING);
    struct client old = sim.client;
    sim.client = (struct client){.phase = PHASE_IDLE};
    check_job("new");
    client_free(&sim.client);
    sim.client = old;
    sim.ended = false;
    step_until(CLIENT_STOPPED);
    assert_int_equal(sim.client.state, CLIENT_PREEMPTED);
}

TEST(test_client_stops_job_before_and_after_start)
{
    struct text options = make_random_text(64 * KiB);
    start_job(options.data);
    step_until(CLIENT_SENDING);
    sim.client.stop_requested = true;
    step_until(CLIENT_STOPPED);
    assert_int_equal(sim.run_count, 0);
    sim.record_count = 1000;
    start_job("a");
    step_until(CLIENT_RECEIVING);
    sim.client.stop_requested = true;
    client_retransmit(&sim.client);
    step_until(CLIENT_STOPPED);
    assert_mentions(sim.received.data, "}\nstopped");
    text_free(&options);
}

TEST(test_client_waits_while_server_is_busy)
{
    sim.server.is_busy = true;
    start_job("a");
    for (int i = 0; i < 10; i++)
        step_both_ends();
    assert_int_equal(sim.client.phase, PHASE_BUSY);
    assert_true(sim.run_count == 0 && !sim.server.stop_requested);
    sim.server.is_busy = false;
    step_until(CLIENT_STOPPED);
    assert_int_equal(sim.run_count, 1);
}

TEST(test_client_sends_no_job_on_version_mismatch)
{
    start_job("a");
    assert_null(strpbrk(sim.client.out.data, "abcdefghijklmnopqrstuvwxyzQ\r\n"));
    text_truncate(&sim.client.out, 0);
    struct frame header = {.kind = FRAME_WELCOME, .connection_id = sim.client.connection_id};
    frame_write(header, "9.9", 3, &sim.server.out);
    step_both_ends();
    assert_int_equal(sim.client.state, CLIENT_MISMATCHED);
    assert_string_equal(sim.client.version.data, "9.9");
    assert_int_equal(sim.client.out.length, 0);
}

FIXTURES(.set_up = reset_simulation, .tear_down = reset_simulation)

static void continue_job(const char *options)
{
    client_continue(&sim.client,
                    &(struct text){.data = (char *)options, .length = strlen(options)});
    text_truncate(&sim.sent, 0);
    text_truncate(&sim.received, 0);
    sim.ended = false;
    step_until(CLIENT_STOPPED);
}

TEST(test_client_continue_runs_each_job_once_and_none_after_reboot)
{
    enum { JOB_COUNT = 30 };
    sim.one_in = 200;
    check_job("--hex 90");
    for (size_t i = 1; i < JOB_COUNT; i++) {
        char options[64];
        snprintf(options, sizeof(options), "--samples 3 --hex %016lx", random_next(&sim.seed));
        continue_job(options);
        assert_int_equal(sim.run_count, i + 1);
        assert_string_equal(sim.options.data, options);
        assert_string_equal(sim.received.data, sim.sent.data);
    }
    server_free(&sim.server);
    sim.server = (struct server){};
    continue_job("--hex 90");
    assert_int_equal(sim.client.state, CLIENT_REBOOTED);
    assert_int_equal(sim.run_count, JOB_COUNT);
}
