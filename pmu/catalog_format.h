/*
 * The binary format of the event catalog, as tools/events/ writes it: a header, then sections of
 * little-endian records. Records refer to each other by index or offset, so the catalog needs no
 * relocation and no unpacking.
 */
#pragma once

#include "lib/base.h"

#define CATALOG_MAGIC 0x31564542 /* "BEV1" */

/* Add new sections at the end. A reader treats a missing section as empty. */
enum catalog_section {
    SECTION_STRINGS, /* NUL-terminated strings; the first names the source of the data */
    SECTION_WORDS,   /* uint32_t: string offsets of description words, most frequent first */
    SECTION_MODELS,  /* struct packed_model */
    SECTION_SETS,    /* struct packed_set */
    SECTION_MEMBERS, /* uint32_t: event indexes; each set's are sorted by name, ignoring case */
    SECTION_EVENTS,  /* struct packed_event */
    SECTION_CHOICES, /* struct catalog_choices; the first is empty */
    SECTION_METRICS, /* struct packed_metric */
    SECTION_METRIC_MEMBERS, /* uint16_t: metric indexes, sorted like SECTION_MEMBERS */
    SECTION_METRIC_SETS,    /* struct packed_metric_set, in the order of SECTION_SETS */
    SECTION_NAME_TABLES,    /* struct packed_set: each of libpfm4's tables, and UNCORE_TABLE */
    SECTION_COUNT,
};

/* The name table of the uncore events whose names do not start with UNC_. */
#define UNCORE_TABLE "uncore"

struct packed_header {
    uint32_t magic, section_count;
    struct packed_section {
        uint32_t offset, size; /* in bytes */
    } sections[SECTION_COUNT];
};

/*
 * A description is a string of indexes into SECTION_WORDS. A byte B below SHORT_WORDS encodes index
 * B - 1. Any other byte starts a two-byte index. No byte is ever 0.
 */
#define SHORT_WORDS 128
#define MAX_WORDS (SHORT_WORDS - 1 + (256 - SHORT_WORDS) * 255)

enum catalog_vendor { CATALOG_INTEL = 1, CATALOG_AMD, CATALOG_ARM };

/* Maps a CPU model to an event set. The first row that matches a core applies. */
struct packed_model {
    uint8_t vendor;
    uint8_t type;           /* an enum core_type; CORE_UNIFORM matches any */
    uint16_t native_model;  /* Intel's native model ID; 0 matches any */
    uint16_t family, model; /* on Arm, MIDR's implementer and part; both 0 for the common events */
    uint16_t steppings;     /* a bit mask */
    uint16_t set;
};

struct packed_set {
    uint32_t name, first_member, count;
};

struct packed_metric_set {
    uint32_t first_member, count;
};

/*
 * A vendor's metric, as string offsets. `formula` has perf's syntax, and other formulas use its
 * unscaled value. `scale` is perf's ScaleUnit, which applies only for display: a factor and then a
 * unit, as in "100%".
 */
struct packed_metric {
    uint32_t name, description, formula, scale;
};

/* The extra MSRs: those that hold part of an Intel event's configuration. */
#define MSR_OFFCORE_RSP_0 0x1a6
#define MSR_OFFCORE_RSP_1 0x1a7
#define MSR_OMR_0 0x3e0
#define MSR_PEBS_LD_LAT 0x3f6
#define MSR_PEBS_FRONTEND 0x3f7
#define MSR_SNOOP_RSP_0 0x1328
#define MSR_SNOOP_RSP_1 0x1329

/* The extra MSRs that an event can use, each with the event code and unit mask that select it. */
struct catalog_choices {
    struct catalog_choice {
        uint16_t extra_msr; /* 0 terminates the list */
        uint8_t code, umask;
    } items[4];
};

enum {
    FLAG_EDGE = 1 << 0,
    FLAG_INVERT = 1 << 1,
    FLAG_ANY_THREAD = 1 << 2,
    FLAG_EQUAL = 1 << 3,
    FLAG_ALONE = 1 << 4,       /* Intel's TakenAlone */
    FLAG_TIED = 1 << 5,        /* choice N works only on counter N */
    FLAG_NEEDS_VALUE = 1 << 6, /* the user must give the extra MSR's value */
    FLAG_DEPRECATED = 1 << 7,
};

struct packed_event {
    uint64_t extra_value;
    uint32_t name, description;    /* offsets in SECTION_STRINGS */
    uint16_t code, umask;          /* the second unit mask is the high byte */
    uint16_t counters;             /* a bit mask; 0 if the data has none */
    uint16_t counters_without_smt; /* the same, with SMT off */
    uint16_t choices;              /* an index into SECTION_CHOICES */
    uint8_t cmask, flags;
    uint8_t fixed; /* the index of its fixed counter plus 1, or 0 */
    /* For a unit mask of libpfm4's: */
    uint8_t is_combinable; /* libpfm_combine_unit_masks() applies to it */
    uint8_t extra_fields;  /* the fields of the extra MSR that it selects, as a bit mask */
    uint8_t reserved;
};

static_assert(sizeof(struct packed_event) == 32 && sizeof(struct packed_model) == 12,
              "records have no padding");
