/* Suggests corrections for event names. */
#include "lib/libc.h"
#include "pmu/event_names.h"

#define DIGITS "0123456789"

static bool has_same_digits(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strcspn(a, DIGITS);
        b += strcspn(b, DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool may_mean_the_same(const char *name, const char *candidate)
{
    static const char *const words[] = {
        "*hit*",    "*hitm*",   "*miss*",   "*load*",     "*store*",    "*read*",   "*write*",
        "*dtlb*",   "*itlb*",   "*stlb*",   "*dcache*",   "*icache*",   "*l1d*",    "*l1i*",
        "*llc*",    "*local*",  "*remote*", "*front*",    "*back*",     "*near*",   "*far*",
        "*single*", "*double*", "*issued*", "*retired*",  "*executed*", "*_rd*",    "*_wr*",
        "*rfo*",    "*code*",   "*data*",   "*prefetch*", "*stall*",    "*cycles*",
    };
    static const char *const negations[] = {"*not_*", "*non_*", "*no_*", "*ntaken*", "*misp*"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (glob_match(words[i], name) && !glob_match(words[i], candidate))
            return false;
    for (size_t i = 0; i < ARRAY_SIZE(negations); i++)
        if (glob_match(negations[i], name) != glob_match(negations[i], candidate))
            return false;
    return has_same_digits(name, candidate);
}

void suggestion_offer_name(struct nearest *nearest, const char *candidate)
{
    /* The edit distance is at least the difference in length, which is cheaper to compute. */
    size_t length = strlen(nearest->name), candidate_length = strlen(candidate);
    size_t difference = MAX(length, candidate_length) - MIN(length, candidate_length);
    if (nearest->best && difference >= nearest->distance)
        return;
    struct nearest updated = *nearest;
    nearest_update(&updated, candidate);
    if (updated.best != nearest->best && may_mean_the_same(nearest->name, candidate))
        *nearest = updated;
}

void suggestion_offer_set(struct nearest *nearest, const struct catalog_set *set)
{
    struct catalog_event entry;
    for (size_t i = 0; catalog_get_event(set, i, &entry); i++)
        suggestion_offer_name(nearest, entry.name);
}

const char *suggestion_find_renamed(const struct catalog_set *set, const char *name)
{
    /* Parts of names that Intel has replaced. Each applies in both directions. */
    static const char *const renamings[][2] = {
        {"MEM_LOAD_UOPS_", "MEM_LOAD_"},
        {"MEM_UOPS_RETIRED", "MEM_INST_RETIRED"},
        {"LLC_", "L3_"},
        {"_L1D_PENDING", "_L1D_MISS"},
        {"_L2_PENDING", "_L2_MISS"},
        {"UOPS_DISPATCHED_PORT", "UOPS_DISPATCHED"},
        {"UOPS_DISPATCHED_PORT", "UOPS_EXECUTED_PORT"},
        {"OFFCORE_RESPONSE", "OCR"},
        {"RETIRE_SLOTS", "SLOTS"},
        {"CONDITIONAL", "COND"},
    };
    for (size_t i = 0; i < 2 * ARRAY_SIZE(renamings); i++) {
        const char *from = renamings[i / 2][i % 2], *to = renamings[i / 2][1 - i % 2];
        for (const char *cursor = name; *cursor; cursor++) {
            char renamed[256];
            struct catalog_event entry;
            if (strncasecmp(cursor, from, strlen(from)) != 0)
                continue;
            snprintf(renamed, sizeof(renamed), "%.*s%s%s", (int)(cursor - name), name, to,
                     cursor + strlen(from));
            if (catalog_find_event(set, renamed, &entry))
                return entry.name;
        }
    }
    return nullptr;
}
