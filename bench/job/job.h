/*
 * A job: the kernels to measure, and the values of all options, grouped by concern. bench/options
 * fills it in. A string option that was not given is null.
 */
#pragma once

#include "arch/cpu_settings.h"
#include "arch/prefetch.h"
#include "bench/job/cpu_list.h"
#include "bench/job/measure_options.h"
#include "bench/job/serial_config.h"
#include "bench/job/session_options.h"
#include "bench/syntax/sweep.h"
#include "lib/text.h"

#define JOB_MAX_EVENTS 2048
#define JOB_MAX_RESULTS 100000
#define JOB_MAX_SWEEPS 64
#define JOB_MAX_SAMPLES 100000
#define JOB_MAX_PLACEMENTS 100
#define JOB_MAX_BUILDS 16
#define JOB_MAX_BUILD_NAME 32
#define JOB_MAX_PERIOD GiB
#define JOB_MAX_TEXT (128 * MiB)

/* Each enumeration is in the order of its option's choices. The first is the default. */
enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV, FORMAT_HTML, FORMAT_FOLDED, FORMAT_GBENCH };
enum exit_action {
    EXIT_ACTION_WAIT,
    EXIT_ACTION_SHUTDOWN,
    EXIT_ACTION_REBOOT,
    EXIT_ACTION_RETURN,
    EXIT_ACTION_PROMPT
};
enum target_arch { ARCH_NATIVE, ARCH_X86_64, ARCH_AARCH64 };
enum sve { SVE_ON, SVE_OFF };

/* The command or program that parses a job. Each option is valid in a set of these. */
enum {
    CONTEXT_RUN = 1,
    CONTEXT_IMAGE = 2,
    CONTEXT_REPORT = 4,
    CONTEXT_LIST = 8,
    CONTEXT_TARGET = 16, /* a booted image */
    CONTEXT_COMPARE = 32,
    CONTEXT_BUILD = 64,  /* the OPTIONS of a --variant */
    CONTEXT_SERVE = 128, /* always together with CONTEXT_RUN */
};

/* The options whose presence matters apart from their values. All others have OPTION_OTHER. */
enum option_id {
    OPTION_OTHER,
    OPTION_KERNEL, /* -a and --code */
    OPTION_WITH,   /* --with, --with-asm and --with-code */
    OPTION_EVENTS,
    OPTION_MEASUREMENT,
    OPTION_ADVISE,
    OPTION_RULES,
    OPTION_WAIT,
    OPTION_FORMAT,
    OPTION_THEN,
    OPTION_SERIAL,
    OPTION_SVE,
    OPTION_PERIOD,
    OPTION_READINGS,
    OPTION_PRECISE,
    OPTION_MEMORY_ACCESS,
    OPTION_ADDRESS_RANGE,
    OPTION_BRANCHES,
    OPTION_TURBO,
    OPTION_CODES,
    OPTION_UMASKS,
    OPTION_LEVEL,
    OPTION_SETS,
    OPTION_FAIL_ABOVE,
    OPTION_ONLY,
    OPTION_VARIANT,
};

/* A kernel, or a pattern of kernels, as the user specified it. */
struct request {
    enum {
        REQUEST_NAME,    /* a built-in name or glob; in the command, also a file */
        REQUEST_SNIPPET, /* from -a */
        REQUEST_CODE,    /* a compiled kernel; the command turns files and snippets into this */
        REQUEST_HEX,     /* from --hex */
    } kind;
    const char *text;
    const char *source; /* the options file that contained the name, or null */
    unsigned line;
    const char *build_name;  /* of the build that the code is from, or null */
    const char *kernel_name; /* from --name, or of code that this process compiled; or null */
};

/* The CPUs that run each kernel. */
struct cpu_options {
    const char *list_text; /* the value of --cpus */
    struct cpu_list list;  /* empty without --cpus */
    bool together;
    struct request corunner;       /* the --with kernel; its text is null if there is none */
    struct cpu_list corunner_list; /* from --with-cpu */
    uint64_t corunner_list_hash;   /* or AUTOMATIC without --with-cpu, for the SMT sibling */
};

/* What platform_open() acts on. A machine is opened again if any of it changes between jobs. */
struct machine_options {
    enum turbo_mode turbo;
    uint64_t node; /* of the kernels' memory, or AUTOMATIC for the measuring CPU's */
    struct switch_list prefetch;
    struct cpu_settings settings;
    struct cpu_map host_cpus;
};

/* The options that take several values. A sweep with fewer than two leaves the option fixed. */
enum swept_option { SWEPT_UNROLL, SWEPT_ALIGN_OFFSET, SWEPT_OPTION_COUNT };

/* The event numbers and unit masks that a scan tries. An empty sweep means all. */
struct scan_options {
    struct sweep codes, umasks;
};

struct cache_options {
    uint64_t level;   /* or 0, for 1 */
    const char *sets; /* the value of --sets */
};

struct output_options {
    enum format format;
    const char *path;
    bool advise, is_verbose;
    struct rules *rules; /* the advisor's, if --rules adds to the built-in ones; else null */
};

/* Used only by a booted image. */
struct boot_options {
    enum exit_action exit_action;
    struct serial_config serial;
    enum sve sve;
    bool save;
    uint64_t skip_count; /* items at the start of the plan that an earlier boot has finished */
};

struct compile_options {
    enum target_arch arch;
    const char *init, *once;
    bool block;                             /* every assembly or byte source is a basic block */
    const char *cflags;                     /* the values of --cflags, joined by newlines */
    const char *cc;                         /* the C compiler, or null for gcc */
    const char *filter;                     /* selects the benchmarks of a Google Benchmark file */
    struct string_list links;               /* --link */
    struct string_list libraries;           /* -l */
    struct string_list library_directories; /* -L */
};

/*
 * One way to compile the kernels, which users call a variant. In the code, a variant is a kernel
 * that is compiled for one value of a parameter.
 */
struct build {
    const char *name;
    struct compile_options options; /* added to those of the job */
};

struct compare_options {
    struct string_list names; /* the events and metrics of --only */
    double fail_above_percent;
    bool show_all;
};

/* Used only by the barecount command. */
struct command_options {
    const char *target, *model;
    const char *sign_key, *sign_certificate;
    struct string_list arguments; /* after the subcommand's name */
    uint64_t wait_seconds;
    bool watch, show_code, help, version;
};

struct job {
    struct arena arena;
    struct request *requests;
    size_t request_count;
    struct sweep *sweeps; /* from -p */
    size_t sweep_count;
    struct sweep option_sweeps[SWEPT_OPTION_COUNT];
    struct string_list programs; /* of the hosted kernels, each as program_write() gives it */
    struct build *builds;        /* from --variant; the first is the baseline. A target has none */
    size_t build_count;

    struct measure_options measure;
    struct cpu_options cpus;
    struct machine_options machine;
    struct scan_options scan;
    struct cache_options cache;
    struct output_options output;
    struct boot_options boot;
    struct compile_options compile;
    struct compare_options compare;
    struct command_options command;
    struct session_options session;

    /* Set these before parsing. */
    unsigned context;  /* one PLACE_ bit */
    bool is_untrusted; /* under Secure Boot: reject what could run code or write to hardware */
    bool (*read_file)(const char *path, struct text *content, struct error *error); /* or null */

    uint64_t given_options;        /* a bit for each enum option_id */
    struct text forwarded_options; /* those that a target needs, as they were given */
    struct embedded_file *files;   /* the measurement and rule files */
    size_t file_count;
    bool is_mode_untrusted;       /* the mode was selected outside the signed plan */
    const char *untrusted_option; /* an unsigned option that changes what code executes, or null */
};

/* Sets every option of `job` to its default. `context` is one PLACE_ bit. */
void job_init(struct job *job, unsigned context);

/* Frees all that `job` owns. */
void job_free(struct job *job);

/* Appends `request` to the kernels of `job`. Fails if there are too many. */
bool job_add_request(struct job *job, struct request request, struct error *error);

/* Adds a copy of `text` to the programs of `job`, unless it has that program already. */
void job_add_program(struct job *job, const char *text);

/* Appends options that give a target the same `job`. No request may be a snippet or a file. */
void job_serialize(const struct job *job, struct text *out);

/* Stores `text` in `job` as the content of `path`, without copying. Fails if there are too many. */
bool job_embed_file(struct job *job, const char *path, const char *text, struct error *error);

/* Returns the embedded text of `path`, reading and embedding it if necessary; null on failure. */
const char *job_load_file(struct job *job, const char *path, struct error *error);

/* Returns whether the user gave the option `id`. */
static inline bool job_has_option(const struct job *job, enum option_id id)
{
    return job->given_options & BIT(id);
}

/* Returns whether `job` is a request of a session that measures nothing, not even the portrait. */
static inline bool job_is_empty(const struct job *job)
{
    return job->session.id && job->request_count == 0 && job->measure.mode == MODE_MEASURE;
}

/* Returns the architecture that `job` is compiled for, as --arch spells it. */
static inline const char *job_get_arch(const struct job *job)
{
    if (job->compile.arch == ARCH_NATIVE)
        return arch_name;
    return job->compile.arch == ARCH_X86_64 ? "x86_64" : "aarch64";
}
