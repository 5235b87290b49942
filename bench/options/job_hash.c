#include "bench/options/job_hash.h"

#include "bench/metrics/metrics.h"
#include "bench/options/option_table.h"
#include "lib/encode.h"
#include "lib/libc.h"

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
    return hash_add(hash, &number, sizeof(number));
}

static uint64_t hash_string(uint64_t hash, const char *string)
{
    return string ? hash_add(hash, string, strlen(string) + 1) : hash_add(hash, "", 1);
}

static uint64_t hash_field(uint64_t hash, const struct job *job, const struct option *option)
{
    const void *field = (const char *)job + option->field_offset;
    switch (option->field_type) {
    case FIELD_FLAG:
        return hash_number(hash, *(const bool *)field);
    case FIELD_CHOICE:
        return hash_number(hash, *(const unsigned *)field);
    case FIELD_NUMBER:
        return hash_number(hash, *(const uint64_t *)field);
    case FIELD_SECONDS:
        return hash_number(hash, (uint64_t)(*(const double *)field * 1000));
    case FIELD_STRING:
        return hash_string(hash, *(const char *const *)field);
    case FIELD_STRING_LIST:
        const struct string_list *list = field;
        for (size_t i = 0; i < list->count; i++)
            hash = hash_string(hash, list->items[i]);
        break;
    case FIELD_SWEEP:
        const struct sweep *sweep = field;
        return hash_add(hash, sweep->values, sweep->count * sizeof(*sweep->values));
    case FIELD_METRICS:
        return job->measure.metrics ? hash_number(hash, job->measure.metrics->hash) : hash;
    case FIELD_REQUEST: /* The plan hashes the kernel's code. */
        return hash_number(hash, ((const struct request *)field)->text != nullptr);
    }
    return hash;
}

uint64_t job_hash_settings(const struct job *job)
{
    uint64_t hash = hash_number(HASH_START, job->measure.mode);
    const struct option *ordered[MAX_HASH_ORDER + 1] = {};
    for (const struct option *option = option_table; option->name; option++)
        ordered[option->hash_order] = option;
    for (unsigned order = 1; order <= MAX_HASH_ORDER; order++)
        if (ordered[order])
            hash = hash_field(hash, job, ordered[order]);

    struct job defaults;
    job_init(&defaults, job->context);
    for (const struct option *option = option_table; option->name; option++)
        if (option->affects_results && !option->hash_order &&
            hash_field(HASH_START, job, option) != hash_field(HASH_START, &defaults, option))
            hash = hash_field(hash_string(hash, option->name), job, option);
    return hash;
}

uint64_t job_hash_machine_options(const struct job *job)
{
    uint64_t hash = HASH_START;
    for (const struct option *option = option_table; option->name; option++)
        if (option->field_offset - offsetof(struct job, machine) < sizeof(job->machine))
            hash = hash_field(hash, job, option);
    return hash;
}
