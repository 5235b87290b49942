/* The settings that a job applies to each of its CPUs: --speculation and --msr. */
#pragma once

#include "arch/switch_list.h"
#include "lib/text.h"

#define MAX_MSR_SETTINGS 16

/* Each control restricts speculation when it is on. */
enum speculation_control {
    SPECULATION_SSBD,  /* speculative store bypass disable */
    SPECULATION_PSFD,  /* predictive store forwarding disable */
    SPECULATION_STIBP, /* single thread indirect branch predictors */
    SPECULATION_COUNT,
};

extern const char *const speculation_names[SPECULATION_COUNT];

/* A zeroed one changes nothing. The option parser sets the two texts. */
struct cpu_settings {
    struct switch_list speculation; /* indexed by enum speculation_control */
    const char *msr_text;           /* the values of --msr, or null */
    struct msr_setting {
        uint32_t index;
        uint64_t value, mask; /* `value` has no bit outside `mask` */
    } msrs[MAX_MSR_SETTINGS]; /* each MSR once, in the order of first mention */
    size_t msr_count;
};

/* Adds `list`, a value of --speculation, to `settings`. Fails if it is invalid. */
bool cpu_settings_add_speculation(struct cpu_settings *settings, const char *list,
                                  struct error *error);

/*
 * Adds `list`, comma-separated items ADDRESS=VALUE[/MASK], to `settings`. Later bits override
 * earlier ones. Fails if it is invalid, or names an MSR that the harness depends on.
 */
bool cpu_settings_add_msrs(struct cpu_settings *settings, const char *list, struct error *error);

/* Fails if `settings` has one that the architecture `arch`, as --arch spells it, lacks. */
bool cpu_settings_check_arch(const struct cpu_settings *settings, const char *arch,
                             struct error *error);

/* Returns whether `settings` changes nothing. */
static inline bool cpu_settings_is_empty(const struct cpu_settings *settings)
{
    return !settings->speculation.required && settings->msr_count == 0;
}

/* Appends the state `is_on` of `control` to `out`, as a member of the machine record's "state". */
void speculation_write_state(enum speculation_control control, bool is_on, struct text *out);
