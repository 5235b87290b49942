#include "bench/instructions/form_measure.h"

#include "bench/instructions/form_timer.h"
#include "bench/instructions/port_events.h"
#include "lib/libc.h"

/* Cycle counts within this ratio are treated as equal. */
#define EQUAL_RATIO 1.03
#define MAX_FAST_CYCLES 10
#define MAX_PADDED_CYCLES 1.8
#define MAX_PADDED_ATTEMPTS 6

struct row {
    struct form_timer timer;
    struct quantity throughput;
    bool has_unit_latency, has_longer_latency; /* as shown by the form's first padded chain */
    struct text fields;
    enum status status;
    struct error error;
};

/* Sets the status and message of `row` if `status` is worse than the current one. */
static void raise_status(struct row *row, enum status status, const char *message)
{
    if (status <= row->status)
        return;
    row->status = status;
    error_set(&row->error, "%s", message);
}

static bool is_invalid_opcode(const struct measurement *m)
{
    return m->status.code == STATUS_FAULT && m->status.fault.run_exit.trap_name &&
           strstr(m->status.fault.run_exit.trap_name, "#UD");
}

static void keep_faster(struct form_timing *best, struct form_timing timing)
{
    /* Requires a clear gain, so that the earlier, simpler code is reported if it is as fast. */
    if (!best->test_case || best->cycles.reason ||
        (!timing.cycles.reason && timing.cycles.value * EQUAL_RATIO < best->cycles.value))
        *best = timing;
}

static void write_code(const struct row *row, const struct form_timing *timing, struct text *out)
{
    const char *padding = json_get_string(json_get(row->timer.common, "padding"), "asm");
    int64_t copies = json_get_integer(timing->test_case, "copies");
    struct text code = {};
    text_add(&code, json_get_string(timing->test_case, "asm"));
    for (int64_t i = 0; timing->is_padded && i < copies; i++)
        text_printf(&code, "; %s", padding);
    json_put_string(out, "asm", text_string(&code));
    json_put_string(out, "init", json_get_string(timing->test_case, "init"));
    json_put_integer(out, "copies", copies);
    if (timing->link_cycles > 0)
        json_put_real(out, "bridges", timing->link_cycles);
    text_free(&code);
}

/*
 * Writes the range from `low` to `high`, which may have no test case, or be the lower of the two.
 */
static void write_range(struct row *row, struct form_timing low, struct form_timing high)
{
    struct text *out = &row->fields;
    bool has_both = high.test_case && !high.cycles.reason && !low.cycles.reason;
    if (has_both && high.cycles.value * EQUAL_RATIO < low.cycles.value) {
        struct form_timing higher = low;
        low = high;
        high = higher;
    }
    if (high.test_case)
        quantity_merge_flags(&low.cycles, &high.cycles);
    quantity_write(&low.cycles, out);
    if (low.cycles.is_noisy)
        raise_status(row, STATUS_NOISY, "the samples did not settle, or were disturbed");
    if (!low.cycles.reason && (low.is_upper_bound || high.is_upper_bound))
        json_put_string(out, "bound", "upper");
    write_code(row, &low, out);
    if (!has_both || high.cycles.value <= low.cycles.value * EQUAL_RATIO)
        return;
    json_put_real(out, "high", high.cycles.value);
    json_open(out, "high_code");
    write_code(row, &high, out);
    json_close(out);
}

static struct form_timing time_test_case(struct row *row, const struct json *test_case,
                                         bool is_padded)
{
    const struct measurement *m = row->timer.m;
    struct form_timing timing = form_timer_run(&row->timer, test_case, is_padded);
    if (status_is_failure(m->status.code) && !is_invalid_opcode(m))
        raise_status(row, m->status.code, m->status.error.message);
    return timing;
}

/*
 * Returns false if the form cannot be measured. Events are counted only in the first test case,
 * which has the fewest helper instructions.
 */
static bool write_throughput(struct row *row, const struct json *test_cases)
{
    struct measurement *m = row->timer.m;
    struct form_timing best[2] = {}, back_to_back = {};
    JSON_EACH (test_case, test_cases) {
        row->timer.input->options.events =
            test_case == test_cases->first ? port_events_list(m) : (struct string_list){};
        struct form_timing timing = time_test_case(row, test_case, false);
        if (is_invalid_opcode(m))
            raise_status(row, STATUS_SKIPPED, "this CPU lacks the instruction (#UD)");
        if (row->status > STATUS_NOISY)
            return false;
        bool has_helpers = json_get_bool(test_case, "helped");
        timing.is_upper_bound |= has_helpers;
        if (test_case == test_cases->first) {
            port_events_write(m, json_get_real(test_case, "copies"), has_helpers, &row->fields);
            back_to_back = timing;
        }
        keep_faster(&best[json_get_bool(test_case, "slow")], timing);
    }
    row->timer.input->options.events = (struct string_list){};
    row->throughput = best[0].cycles;
    row->timer.input->is_known_fast =
        !row->throughput.is_emulated && row->throughput.value < MAX_FAST_CYCLES;
    json_open(&row->fields, "throughput");
    /* If the copies need dependency-breaking helpers, their time without those is the high end. */
    write_range(row, best[0], best[1].test_case ? best[1] : back_to_back);
    json_close(&row->fields);
    return true;
}

/*
 * A chain shows the latency only if nothing else limits it. It then takes an integer number of
 * cycles, and longer than independent copies, which are limited by the execution units.
 */
static bool is_latency_hidden(const struct row *row, const struct form_timing *timing)
{
    double value = timing->cycles.value, integer = (double)(int64_t)(value + 0.5);
    if (timing->cycles.is_emulated)
        return false;
    return __builtin_fabs(value - integer) > MAX(0.08, (EQUAL_RATIO - 1) * value) ||
           (integer > 1 && value + timing->link_cycles < row->throughput.value * EQUAL_RATIO);
}

/*
 * Retimes `low` with padding (see form_format.h). The padded chain takes at least as long as its
 * NOPs. A latency is an integer, so a time under 2 cycles means 1; the rest counts as link cycles.
 */
static void try_padding(struct row *row, struct form_timing *low, struct form_timing *high)
{
    if (row->has_longer_latency || low->cycles.is_emulated || low->cycles.value < EQUAL_RATIO ||
        low->cycles.value > 3 * EQUAL_RATIO)
        return;
    /* A full scheduler can stay full, so retry if the form is known to have a latency of 1. */
    int attempt_count = row->has_unit_latency ? MAX_PADDED_ATTEMPTS : 1;
    struct form_timing padded = time_test_case(row, low->test_case, true);
    for (int i = 1; i < attempt_count && padded.cycles.value > MAX_PADDED_CYCLES; i++)
        padded = time_test_case(row, low->test_case, true);
    if (padded.cycles.reason || padded.cycles.value < 1 / EQUAL_RATIO ||
        padded.cycles.value > MAX_PADDED_CYCLES) {
        low->is_upper_bound |= row->has_unit_latency;
        row->has_longer_latency = !row->has_unit_latency;
        return;
    }
    row->has_unit_latency = true;
    *high = *low;
    *low = padded;
    low->link_cycles = (padded.cycles.value - 1) * json_get_real(padded.test_case, "copies");
    low->cycles = (struct quantity){.value = 1, .is_estimate = true};
}

static void write_latency(struct row *row, const struct json *figure)
{
    struct form_timing best[2] = {};
    JSON_EACH (test_case, json_get(figure, "trials"))
        keep_faster(&best[json_get_bool(test_case, "slow")], time_test_case(row, test_case, false));
    if (json_get_bool(best[0].test_case, "paddable") && !best[1].test_case)
        try_padding(row, &best[0], &best[1]);
    best[0].is_upper_bound |= is_latency_hidden(row, &best[0]);
    json_open(&row->fields, nullptr);
    json_put_string(&row->fields, "from", json_get_string(figure, "from"));
    json_put_string(&row->fields, "to", json_get_string(figure, "to"));
    write_range(row, best[0], best[1]);
    json_close(&row->fields);
}

static void write_figures(struct row *row, struct measurement *m, const struct json *form)
{
    if (!measurement_check_requirements(m, json_get_string(form, "requires")))
        return;
    if (json_get(form, "reason")) {
        raise_status(row, STATUS_SKIPPED, json_get_string(form, "reason"));
        return;
    }
    const struct json *figure = json_first(json_get(form, "figures"));
    form_timer_init(&row->timer, m);
    if (!json_first(json_get(figure, "trials"))) {
        raise_status(row, STATUS_ERROR, "the form's code in the job is damaged");
    } else if (write_throughput(row, json_get(figure, "trials"))) {
        json_open_array(&row->fields, "latency");
        while ((figure = figure->next) && !m->cpu->is_cancelled)
            write_latency(row, figure);
        json_close_array(&row->fields);
    }
}

void form_measure(struct measurement *m, const struct schedule *schedule, const struct step *step,
                  struct text *out)
{
    const struct json *form =
        json_parse(&m->arena, m->input->item->form, strlen(m->input->item->form));

    /* The "0", which is not copied, makes the JSON writer put a comma before the first field. */
    struct row row = {};
    text_add(&row.fields, "0");
    if (m->status.code == STATUS_OK && measurement_poll_cancel(m))
        write_figures(&row, m, form);
    if (!row.timer.m || m->cpu->is_cancelled)
        raise_status(&row, m->status.code, m->status.error.message);

    size_t start = record_open(out, "instruction");
    json_put_string(out, "form", json_get_string(form, "form"));
    json_put_string(out, "extension", json_get_string(form, "extension"));
    json_put_integer(out, "index", (int64_t)step->first_result);
    json_put_integer(out, "cpu", schedule->locations[step->members[0]].number);
    json_put_string(out, "status", status_get_name(row.status));
    if (row.status != STATUS_OK)
        json_put_string(out, "message", row.error.message);
    json_put_flag(out, "emulated", m->cpu->info.is_emulated);
    if (row.status != STATUS_SKIPPED)
        text_add(out, row.fields.data + 1);
    text_free(&row.fields);
    record_close(out, start);
}
