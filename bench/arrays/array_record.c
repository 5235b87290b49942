/* Writes the saved arrays of a result, so that each value can be read back exactly. */
#include "bench/arrays/arrays.h"

#include "bench/record/scientific.h"
#include "lib/libc.h"

/* A parser that uses doubles reads integers exactly up to this magnitude. */
#define MAX_EXACT_INTEGER BIT(53)

static void write_integer(uint64_t magnitude, bool is_negative, struct text *out)
{
    if (magnitude <= MAX_EXACT_INTEGER) {
        json_put_integer(out, nullptr, is_negative ? -(int64_t)magnitude : (int64_t)magnitude);
        return;
    }
    char digits[24];
    snprintf(digits, sizeof(digits), "%s%lu", is_negative ? "-" : "", magnitude);
    json_put_string(out, nullptr, digits);
}

static void write_real(double value, unsigned digit_count, struct text *out)
{
    char digits[SCIENTIFIC_SIZE];
    scientific_write(digits, value, digit_count);
    json_put_string(out, nullptr, digits);
}

static uint64_t load_bits(const struct saved_array *saved, size_t index, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, saved->elements + index * size, size);
    return bits;
}

static void write_element(const struct saved_array *saved, enum element_type type, size_t index,
                          struct text *out)
{
    size_t size = element_type_get_size(type);
    union {
        uint64_t bits;
        float f32;
        double f64;
    } element = {load_bits(saved, index, size)};
    bool is_negative = type >= ELEMENT_I8 && element.bits >> (8 * size - 1);
    if (type == ELEMENT_F32)
        write_real(element.f32, FLOAT_DIGITS, out);
    else if (type == ELEMENT_F64)
        write_real(element.f64, DOUBLE_DIGITS, out);
    else
        write_integer(is_negative ? -element.bits & GENMASK(8 * size - 1, 0) : element.bits,
                      is_negative, out);
}

/* Sums the increases, since a narrow counter may wrap several times within the array. */
static void write_readings(const struct saved_array *saved, struct text *out)
{
    uint64_t total = 0, previous = load_bits(saved, 0, sizeof(uint64_t));
    for (size_t i = 0; i < saved->count; i++) {
        uint64_t reading = load_bits(saved, i, sizeof(reading));
        total += (reading - previous) & saved->probe.mask;
        previous = reading;
        if (saved->cycles_per_tick > 0)
            write_integer((uint64_t)((double)total * saved->cycles_per_tick + 0.5), false, out);
        else
            write_integer(total, false, out);
    }
}

static const char *get_source(const struct measurement *m, const struct output_array *array,
                              const struct saved_array *saved)
{
    if (saved->cycles_per_tick > 0)
        return count_source_get_name(SOURCE_ESTIMATE);
    if (m->cpu->info.is_emulated)
        return count_source_get_name(SOURCE_EMULATED);
    if (!array->is_appended)
        return "kernel";
    return saved->probe.kind == PROBE_CLOCK ? "clock" : count_source_get_name(SOURCE_PMU);
}

static void write_contents(const struct measurement *m, const struct output_array *array,
                           const struct saved_array *saved, struct text *out)
{
    bool is_ticks = strcasecmp(array->unit, "ticks") == 0;
    if (is_ticks)
        json_put_integer(out, "clock_hz", (int64_t)m->cpu->clock_hz);
    json_put_string(out, "source", get_source(m, array, saved));
    json_put_flag(out, "cumulative", array->is_appended);
    if (array->is_appended && is_ticks)
        json_put_hex(out, "origin", load_bits(saved, 0, sizeof(uint64_t)));
    if (saved->dropped_count > 0)
        json_put_integer(out, "dropped", (int64_t)saved->dropped_count);
    json_put_flag(out, "noisy", saved->is_noisy);
    json_open_array(out, "values");
    if (array->is_appended)
        write_readings(saved, out);
    for (size_t i = 0; !array->is_appended && i < saved->count; i++)
        write_element(saved, array->type, i, out);
    json_close_array(out);
}

void arrays_write(const struct measurement *m, struct text *out)
{
    if (!m->arrays || !m->status.is_complete)
        return;
    json_open(out, "arrays");
    for (size_t i = 0; i < m->kernel->output_array_count; i++) {
        const struct output_array *array = &m->kernel->output_arrays[i];
        json_open(out, array->name);
        json_put_string(out, "type", element_type_get_name(array->type));
        json_put_string(out, "unit", array->unit);
        if (m->arrays[i].reason)
            json_put_string(out, "reason", m->arrays[i].reason);
        else
            write_contents(m, array, &m->arrays[i], out);
        json_close(out);
    }
    json_close(out);
}
