/*
 * A compiled kernel, as a job carries it: fragments of machine code and data, and the kernel's
 * declarations.
 *
 * The command compiles every source language to this form, and the target links it. A size or count
 * that may depend on a parameter is an integer expression, or null if absent.
 */
#pragma once

#include "arch/fixup.h"
#include "bench/kernel/basic_block.h"
#include "bench/kernel/output_array.h"
#include "bench/kernel/program.h"
#include "bench/syntax/integer_expression.h"
#include "lib/arena.h"
#include "lib/text.h"

#define KERNEL_MAX_PARAMS 8
#define KERNEL_MAX_BUFFERS 8
#define KERNEL_MAX_MAPPINGS 64
#define KERNEL_MAX_REPEAT_DEPTH 8
#define KERNEL_MAX_EXPECTATIONS 8
#define KERNEL_MAX_OUTPUTS 8
#define KERNEL_MAX_LIBRARIES 512
#define KERNEL_MAX_FIGURES 32
#define KERNEL_MAX_CONFIRMATIONS 32
#define KERNEL_MAX_RISE 1000 /* percent */
#define KERNEL_MAX_FRAGMENTS 4096
#define KERNEL_MAX_VARIANTS 4096
#define KERNEL_MAX_BYTES (16 * MiB)  /* total of all fragments */
#define KERNEL_MAX_ZEROS (256 * MiB) /* total of all fragments */

/* Fragments are sorted by stage. A stage up to STAGE_CHECK ends by falling through. */
enum stage {
    STAGE_ONCE,      /* before any sample; its memory and vector registers are preserved */
    STAGE_INIT,      /* before each sample, uncounted */
    STAGE_LATE_INIT, /* just after the first reading, in both blocks, so its cost cancels */
    STAGE_BODY,
    STAGE_FINISH, /* just before the second reading, in both blocks */
    STAGE_CHECK,  /* after the last sample; sets the result register to 0 on success */
    STAGE_TEXT,   /* code that the stages call */
    STAGE_DATA,
    STAGE_COUNT,
};

/* A contiguous run of code or data. */
struct fragment {
    enum stage stage;
    const uint8_t *bytes;
    size_t size;
    size_t zero_count;        /* zero bytes after `bytes`; only in STAGE_DATA */
    size_t instruction_count; /* in `bytes`; used to choose the unroll factor */
    const char *align;        /* a power of two; code is padded with NOPs */
    const char *repeat;       /* repeat count of the `span` fragments from this one */
    size_t span;
    /*
     * In STAGE_TEXT, after all others: the fragment is at `address`, or if that is null, directly
     * after the previous fragment.
     */
    bool is_fixed;
    const char *address;
    const struct fixup *fixups;
    size_t fixup_count;
    /* In a basic block: `bytes` with each access that cannot fault replaced by one that can. */
    const uint8_t *trial_bytes;
    size_t trial_size; /* `size`, or 0 if there is no such access */
    /*
     * The CPU features that the instructions need, as in "0:avx2 9:avx+aes 20:". Each entry lasts
     * from its offset to the next entry. Null if there is none.
     */
    const char *feature_map;
    /* The registers that no instruction mentions, numbered as in arch/emit_accumulator.h. */
    size_t unused_register_mask;
};

/* A relocation: a field of a fragment that the linker fills in. */
struct fixup {
    size_t offset;
    enum fixup_kind kind;
    /*
     * A target fragment is in STAGE_TEXT, STAGE_DATA or the fixup's own stage. The fixup refers to
     * the same copy and repetition of it if there is one, otherwise to the first repetition.
     */
    enum fixup_target {
        TARGET_FRAGMENT,
        TARGET_PARAM,
        TARGET_BUFFER,
        TARGET_RANK,
        TARGET_ABSOLUTE, /* the addend alone, such as an address in the kernel's program */
        TARGET_PHYSICAL, /* the physical address of a buffer */
        TARGET_KIND_COUNT
    } target;
    size_t index;
    int64_t addend;
    /* JMP_SAVING or JCC_SAVING for a near jump that linking shortens where it can; else 0. */
    size_t saving;
};

/* Returns the offset from the start of its target that `fixup` refers to. */
static inline int64_t fixup_get_target_offset(const struct fixup *fixup)
{
    return (int64_t)((uint64_t)fixup->addend + (uint64_t)fixup_get_bias(fixup->kind));
}

/* Values of `index` for TARGET_RANK: this CPU's rank, and the size of its group. */
enum { RANK_OWN, RANK_COUNT };

/* Vector widths in bytes. The portrait measures each. */
#define VECTOR_MIN_WIDTH 16
#define VECTOR_MAX_WIDTH 64
#define VECTOR_WIDTHS "16,32,64"

struct param {
    const char *name;
    const char *values;   /* the default sweep, in the syntax of -p */
    bool is_vector_width; /* in bytes; 0 selects the CPU's widest vectors */
    bool is_constant;     /* the code was assembled for `value` alone */
    int64_t value;
    const char *word; /* that `value` is the hash of, or null */
};

/* The kind of memory behind a buffer. */
enum device {
    DEVICE_NONE,
    DEVICE_UNCACHED, /* uncacheable RAM */
    DEVICE_PCI,      /* the configuration space of one PCI Express function, read-only */
};

struct buffer {
    const char *name;
    const char *size, *align;
    bool is_shared;        /* by the CPUs of a group */
    const char *page_size; /* if null or 0, --pages decides */
    enum device device;
    const char *address;  /* if null, the target chooses it */
    const char *original; /* the name of an earlier buffer that this one maps again, or null */
    bool is_executable;
    bool needs_physical; /* the kernel uses its physical address */
};

/* Memory at a fixed address, which is filled with copies of `pattern`. */
struct fixed_mapping {
    int64_t address;
    size_t size;
    const uint8_t *pattern;
    size_t pattern_size;
    size_t memory_index; /* of the first mapping of the same memory; its own if there is no other */
};

/* The expected range of a count, for `selftest`. The event is measured even if not requested. */
struct expectation {
    const char *event;
    double low, high;
};

/*
 * A 64-bit value that the kernel writes and the result record reports. It is in a data fragment,
 * except in a hosted kernel, where `offset` is its address in the program.
 */
struct output {
    const char *name;
    const char *unit; /* "ticks" of clock_read() are reported as nanoseconds */
    size_t fragment_index, offset;
};

/* A line of the summary, computed from the kernel's results. */
struct figure {
    const char *name, *unit, *formula;
    const char *claim; /* for cpu_property_find(), or null */
};

/* An event whose count should rise at the step of the figure with index `figure`. */
struct confirmation {
    size_t figure;
    const char *event;
};

/* A static library that a kernel was linked with. */
struct library {
    const char *path;
    int64_t hash; /* XXH3 of the file */
};

/* How a C or C++ kernel was built. For any other kernel, `compiler` is null. */
struct provenance {
    const char *compiler; /* with its version */
    const char *flags;    /* all that it compiled with */
    const char *cflags;   /* the user's part of them, or "" */
    const struct library *libraries;
    size_t library_count;
};

/* Which of the selected CPUs run a kernel concurrently. */
enum cpu_grouping {
    GROUPING_DEFAULT, /* one, or all with --together */
    GROUPING_PAIRS,   /* each pair: the first CPU measures, and the second runs unmeasured */
    GROUPING_GROWING, /* one CPU, then two, and so on; reports the total of each group */
    GROUPING_LOADED,  /* the first CPU measures, and those of all other cores are its co-runners */
};

struct kernel {
    const char *name;
    const char *description; /* "" if the source has none */
    const char *arch;
    const char *requirements; /* space-separated CPU feature names and "ring0", or "" */
    const char *work;         /* expression: the units of work of one copy */
    const char *work_unit;    /* "byte" */
    bool is_single;           /* modifies its input, so each sample is one execution */
    bool is_survey;           /* measures disturbances: keep all samples, report the probes */
    const char *skip_reason;  /* why it does not apply to this architecture, or null */
    size_t min_rise_percent;  /* the smallest rise of its curve that counts; 0 for the default */
    enum cpu_grouping grouping;
    /* The register for a loop counter, if the loop may also clobber the flags; otherwise -1. */
    int loop_register;
    const char *debug_info; /* for debug_info_read(), or null */
    struct provenance provenance;
    struct basic_block basic_block;
    const char *error_message; /* why a line of a file has no code to measure, or null */

    const struct fragment *fragments;
    const struct param *params;
    const struct buffer *buffers;
    const struct expectation *expectations;
    const struct output *outputs;
    size_t fragment_count, param_count, buffer_count, expectation_count, output_count;
    const struct figure *figures;
    const struct confirmation *confirmations;
    size_t figure_count, confirmation_count;
    const struct fixed_mapping *fixed_mappings;
    size_t fixed_mapping_count;
    const struct output_array *output_arrays;
    size_t output_array_count;

    /* For a hosted kernel, whose stages call functions of a program. */
    bool is_hosted;
    bool runs_main;                /* the program's start-up calls its main(), which must yield */
    int64_t program_hash;          /* the plan finds `program` by this */
    const struct program *program; /* not serialized */
    const struct fixup *patches;   /* 64-bit fields of the program; each offset is an address */
    size_t patch_count;

    /* For a Google Benchmark instance, whose body runs a given number of iterations of a loop. */
    size_t benchmark_address; /* of the program's struct gbench_report; 0 for any other kernel */
    int64_t benchmark_id;     /* selects the instance */

    /* If parameters are constants: one kernel per combination of values, including this one. */
    struct kernel *variants;
    size_t variant_count;
};

/* Returns true if the body of `kernel` is a call of a C or C++ function. */
static inline bool kernel_calls_function(const struct kernel *kernel)
{
    return kernel->provenance.compiler != nullptr;
}

/* Returns true if `other`, which may be null, is `kernel` or a variant of the same source. */
static inline bool kernel_shares_source(const struct kernel *kernel, const struct kernel *other)
{
    return kernel == other || (other && kernel->variants && kernel->variants == other->variants);
}

/*
 * Replaces `*kernel` by its variant for `params`, if it has variants. A vector width of 0 matches
 * any variant. Returns false with `error` set if none matches.
 */
bool kernel_select_variant(const struct kernel **kernel, const struct binding *params,
                           struct error *error);

/* Returns the index of the buffer `name` of `kernel`, or else `buffer_count`. */
size_t kernel_find_buffer(const struct kernel *kernel, const char *name);

/* Returns the smallest relative increase that counts as a rise in the curve of `kernel`. */
static inline double kernel_get_min_rise(const struct kernel *kernel)
{
    return kernel->min_rise_percent ? (double)kernel->min_rise_percent / 100 : 0.15;
}

/* Returns the name of `stage`: "once", "init", "late_init" and so on. */
const char *stage_get_name(enum stage stage);

/* Appends `kernel`, with all its variants, to `out` as one JSON object. */
void kernel_write(const struct kernel *kernel, struct text *out);

/* Returns `hash` updated with `text`, from kernel_write(), except for the provenance in it. */
uint64_t kernel_hash_text(uint64_t hash, const char *text);

/* Appends the `build` member of a result of `kernel` to `out`, if it has a provenance. */
void kernel_write_provenance(const struct kernel *kernel, struct text *out);

/*
 * Parses the JSON in `text` into `kernel`, allocating from `arena`. Returns false with `error` set
 * if any field, index, offset or size is invalid.
 */
bool kernel_read(struct arena *arena, const char *text, struct kernel *kernel, struct error *error);

/*
 * Sets the `program` of `kernel` and of its variants, if they are hosted, to one of the `count`
 * `programs`. Returns false with `error` set if that is missing or does not fit the kernel.
 */
bool kernel_bind_program(struct kernel *kernel, const struct program *programs, size_t count,
                         struct error *error);

/* For kernel_read(): returns the JSON key of an inconsistent part of `kernel`, or null. */
const char *kernel_find_invalid_key(const struct kernel *kernel);

/* A built-in kernel. The build generates the table of these. */
struct builtin {
    const char *name;
    const char *code; /* for kernel_read() */
};

/*
 * Returns built-in kernel `index` of `arch`, in order of name, or null past the last. An image
 * holds only the kernels of its own architecture, and ignores `arch`.
 */
const struct builtin *builtin_kernel(const char *arch, size_t index);
