/*
 * Parses event specifications: NAME, PMU::NAME:UMASK, rHEX, cpu/TERM,.../ and msr/ADDRESS/, each
 * with optional :TERM modifiers. Nothing here depends on the CPU.
 */
#pragma once

#include "pmu/event.h"

/*
 * A term is a KEY=VALUE or a flag, written between the slashes or as a modifier after a colon.
 *
 * To add a term:
 * 1. Add a constant here, and its name and maximum value in term_table (event_spec.c). It is then
 *    parsed into `event_spec.terms`.
 * 2. Give it an effect.
 *    - A field of the x86 event select register, like `edge`: define its mask in x86_64/perfmon.h
 *      and map the term to it in term_fields (x86_64/event_select.c). Add the mask to EVTSEL_COMMON
 *      if every CPU has it, and otherwise to `pmu->select_fields` in intel_identify() or
 *      amd_identify(). Raw codes may then set its bits too. Also check these functions:
 *      - pmu_encode_for_perf() must call require_format() if Linux can lack the field.
 *      - encode_fixed() (x86_64/intel_encode.c) excludes fixed counters if the field is set, and
 *        its error message lists such terms.
 *      - sim_get_select_bits() (sim/model/pmu_msrs.c) has the bits that the PMU model accepts.
 *    - A constraint on any CPU, like `alone`: handle it in apply_modifiers() (event.c), and list it
 *      in SUPPORTED_TERMS (aarch64/encode.c), since the Arm driver rejects all other terms.
 * 3. Add cases to tests/unit/pmu/test_event.c, and update any that expect the bits to be rejected.
 * 4. Add a row to the table of terms in docs/events.md.
 */
enum event_term {
    TERM_EVENT,
    TERM_UMASK,
    TERM_UMASK2,
    TERM_CMASK,
    TERM_EDGE,
    TERM_INV,
    TERM_EQ,
    TERM_ANY,
    TERM_IN_TX,
    TERM_IN_TX_CP,
    TERM_CONFIG,  /* a complete event select value, as in r01a3 */
    TERM_CONFIG1, /* the value of whichever extra MSR the event has */
    TERM_OFFCORE,
    TERM_FRONTEND,
    TERM_LDLAT,
    TERM_SNOOP,
    TERM_COUNTER,
    TERM_ALONE,
    TERM_USER,
    TERM_KERNEL,
    TERM_WIDTH,
    TERM_COUNT,
};

/* The terms that give the value of an extra MSR. They must stay contiguous in the enum. */
#define EXTRA_TERMS GENMASK(TERM_SNOOP, TERM_CONFIG1)
#define RING_TERMS (BIT(TERM_USER) | BIT(TERM_KERNEL))
#define CODE_TERMS (BIT(TERM_EVENT) | BIT(TERM_CONFIG))

/* perf's modifier letters, and those of them that affect a count. */
#define PERF_MODIFIERS "ukhGHRpPSDIWebX"
#define PERF_FILTER_MODIFIERS "ukhGHR"

struct event_spec {
    enum { SPEC_NAME, SPEC_CODE, SPEC_ADDRESS, SPEC_OTHER_PMU } form;
    const char *reason; /* why no CPU can count it, or null; always set for SPEC_OTHER_PMU */
    char name[EVENT_NAME_SIZE];
    char unit_masks[EVENT_NAME_SIZE]; /* libpfm4's, each after a colon */
    char pmu_name[EVENT_NAME_SIZE];   /* libpfm4's or Linux's name for a core's PMU, or "" */
    char label[EVENT_NAME_SIZE];      /* the value of name=, or "" */
    bool is_translated; /* its code stands for a name, so any equivalent encoding may be used */
    bool has_likwid_counter;    /* such as :PMC0 */
    bool is_low_power;          /* required by cpu_lowpower/.../ */
    enum core_type core_type;   /* required by cpu_core/.../ or cpu_atom/.../ */
    uint64_t given_terms;       /* BIT(term) for each term that is present */
    uint64_t terms[TERM_COUNT]; /* their values; 0 if absent */

    uint32_t address; /* the MSR to read, for SPEC_ADDRESS */
    struct register_write writes[MAX_REGISTER_WRITES];
    unsigned write_count;
};

/*
 * Parses `text` into `spec`, without checking that its name exists. On failure, sets `error` and
 * returns false.
 */
bool event_spec_parse(const char *text, struct event_spec *spec, struct error *error);

/* Returns true if `spec` gives `term`, with any value. */
static inline bool event_spec_has(const struct event_spec *spec, enum event_term term)
{
    return spec->given_terms & BIT(term);
}

/*
 * Returns true if `spec` counts in `ring`, which is TERM_USER or TERM_KERNEL. Both count by
 * default, :u or :k alone excludes the other, and :u=0 or :k=0 excludes that ring.
 */
static inline bool event_spec_has_ring(const struct event_spec *spec, enum event_term ring)
{
    bool is_restricted = spec->terms[TERM_USER] || spec->terms[TERM_KERNEL];
    return is_restricted ? spec->terms[ring] : !event_spec_has(spec, ring);
}

/* Returns the name of `term`, such as "cmask". */
const char *event_term_get_name(enum event_term term);

/* Returns the term that gives the value of `extra_msr`. */
enum event_term event_term_from_msr(uint32_t extra_msr);
