/*
 * Reads the mapfile.csv of a Linux tree or of intel/perfmon, which maps CPU models to event files.
 */
#include <glob.h>
#include <regex.h>
#include <unistd.h>

#include "lib/parse.h"
#include "tools/events/events.h"

#define MIDR_IMPLEMENTER GENMASK(31, 24)
#define MIDR_PART GENMASK(15, 4)

enum {
    COLUMN_CPU,
    COLUMN_VERSION,
    COLUMN_PATH,
    COLUMN_KIND,
    COLUMN_TYPE,
    COLUMN_NATIVE_MODEL,
    COLUMN_ROLE,
    COLUMN_COUNT
};

/* The core types, as Linux and Intel name them. Arrow Lake-H has two types of Atom. */
static const struct core_role {
    const char *unit, *intel, *suffix;
    enum core_type type;
    uint16_t native_model;
} roles[] = {
    {"cpu", "", "", CORE_UNIFORM, 0},
    {"cpu_core", "Core", "-p", CORE_PERFORMANCE, 0},
    {"cpu_lowpower", "LowPower_Atom", "-lpe", CORE_EFFICIENCY, 2},
    {"cpu_atom", "Atom", "-e", CORE_EFFICIENCY, 0},
};

struct reader {
    struct source *source;
    const char *directory; /* contains mapfile.csv */
    json_object *standard;
    const char *columns[COLUMN_COUNT];
};

static const char *join_path(struct reader *reader, const char *path)
{
    return arena_printf(&reader->source->arena, "%s/%s", reader->directory,
                        path + (path[0] == '/'));
}

static void for_each_row(struct reader *reader, const char *kind,
                         void (*handle_row)(struct reader *))
{
    FILE *file = fopen(join_path(reader, "mapfile.csv"), "r");
    char line[1024];
    while (file && fgets(line, sizeof(line), file)) {
        char *rest = line;
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it stops at the end */
        line[strcspn(line, "\r\n")] = '\0';
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            reader->columns[i] = rest ? strsep(&rest, ",") : "";
        if (line[0] != '#' && strcmp(reader->columns[COLUMN_KIND], kind) == 0)
            handle_row(reader);
    }
    if (file)
        fclose(file);
}

/* Derives a set's name from "amdzen4", "arm/neoverse-n1" or "/SKX/events/skylakex_core.json". */
static const char *make_set_name(struct arena *arena, const char *path,
                                 const struct core_role *role)
{
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (strncmp(base, "amdzen", 6) == 0)
        base += 3;
    /* Intel describes Alder Lake-N with the file of Alder Lake's E-core. */
    if (role->type == CORE_UNIFORM && strncmp(base, "alderlake_", 10) == 0)
        return "alderlaken";
    return convert_to_lower(
        arena_printf(arena, "%.*s%s", (int)strcspn(base, "_."), base, role->suffix));
}

/*
 * Sets `index` to the set of the files that match `pattern`, and reads them on first use. Returns
 * false if they have no event of `unit`.
 */
static bool load_set(struct reader *reader, const char *pattern, const char *unit, const char *name,
                     uint16_t *index)
{
    struct source *source = reader->source;
    struct source_set set = {arena_printf(&source->arena, "%s %s", pattern, unit), .name = name};
    for (*index = 0; *index < source->set_count; ++*index)
        if (strcmp(source->sets[*index].key, set.key) == 0)
            return true;
    glob_t files;
    if (glob(pattern, 0, nullptr, &files) != 0)
        exit_with_error("%s: listed in mapfile.csv, but missing", pattern);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        /* Uncore files supply only names, so they are read once, with the first unit. */
        const char *base = strrchr(files.gl_pathv[i], '/') + 1;
        if (strncmp(base, "uncore", 6) != 0 || strcmp(unit, "cpu") == 0)
            source_read_events(source, &set, files.gl_pathv[i], unit, reader->standard);
    }
    globfree(&files);
    if (set.event_count)
        ARENA_PUSH(&source->arena, source->sets, source->set_count, set);
    return set.event_count;
}

/* The first column is a regular expression for VENDOR-FAMILY-MODEL, or that with -STEPPING. */
static void add_x86_models(struct reader *reader, struct packed_model row)
{
    struct source *source = reader->source;
    const char *pattern = reader->columns[COLUMN_CPU];
    const char *cursor = pattern + strcspn(pattern, "-");
    uint64_t family;
    regex_t regex;
    bool is_intel = strncmp(pattern, "GenuineIntel-", 13) == 0;
    if (!is_intel && strncmp(pattern, "AuthenticAMD-", 13) != 0)
        return;
    row.vendor = is_intel ? CATALOG_INTEL : CATALOG_AMD;
    cursor++;
    if (!scan_digits(&cursor, 10, &family) ||
        regcomp(&regex, arena_printf(&source->arena, "^%s(-.)?$", cursor),
                REG_EXTENDED | REG_NOSUB))
        exit_with_error("%s/mapfile.csv: cannot read the CPU \"%s\"", reader->directory, pattern);
    row.family = (uint16_t)family;
    for (row.model = 0; row.model <= UINT8_MAX; row.model++) {
        row.steppings = 0;
        for (unsigned stepping = 0; stepping < 16; stepping++) {
            char id[16];
            snprintf(id, sizeof(id), "-%X-%X", row.model, stepping);
            if (regexec(&regex, id, 0, nullptr, 0) == 0)
                row.steppings |= (uint16_t)BIT(stepping);
        }
        if (row.steppings)
            ARENA_PUSH(&source->arena, source->models, source->model_count, row);
    }
    regfree(&regex);
}

static bool load_linux_set(struct reader *reader, const struct core_role *role, uint16_t *index)
{
    struct arena *arena = &reader->source->arena;
    const char *path = reader->columns[COLUMN_PATH];
    return load_set(reader, arena_printf(arena, "%s/*.json", join_path(reader, path)), role->unit,
                    make_set_name(arena, path, role), index);
}

static void handle_linux_x86_row(struct reader *reader)
{
    for (const struct core_role *role = roles; role < roles + ARRAY_SIZE(roles); role++) {
        struct packed_model row = {.type = (uint8_t)role->type, .native_model = role->native_model};
        if (!load_linux_set(reader, role, &row.set))
            continue;
        add_x86_models(reader, row);
        if (role->type == CORE_UNIFORM)
            return;
    }
}

static void add_arm_model(struct source *source, uint64_t midr, uint16_t set)
{
    struct packed_model row = {.vendor = CATALOG_ARM,
                               .family = (uint16_t)FIELD_GET(MIDR_IMPLEMENTER, midr),
                               .model = (uint16_t)FIELD_GET(MIDR_PART, midr),
                               .steppings = UINT16_MAX,
                               .set = set};
    ARENA_PUSH(&source->arena, source->models, source->model_count, row);
}

static void handle_linux_arm_row(struct reader *reader)
{
    uint64_t midr;
    uint16_t set;
    if (!parse_unsigned(reader->columns[COLUMN_CPU], &midr))
        exit_with_error("%s/mapfile.csv: invalid MIDR \"%s\"", reader->directory,
                        reader->columns[COLUMN_CPU]);
    if (load_linux_set(reader, roles, &set))
        add_arm_model(reader->source, midr, set);
}

static void read_linux_arm(struct reader *reader)
{
    struct source *source = reader->source;
    glob_t files;
    uint16_t set;
    size_t first_set = source->set_count;
    reader->standard = json_object_new_object();
    if (glob(join_path(reader, "*.json"), 0, nullptr, &files) == 0) {
        for (size_t i = 0; i < files.gl_pathc; i++)
            source_read_standard_events(&source->arena, reader->standard, files.gl_pathv[i]);
        globfree(&files);
    }
    for_each_row(reader, "core", handle_linux_arm_row);
    const char *common = join_path(reader, "common-and-microarch.json");
    if (access(common, R_OK) == 0 && load_set(reader, common, "cpu", "arm-common", &set))
        add_arm_model(source, 0, set);
    /* Arm's generic top-down metrics. A core's own metric of the same name takes precedence. */
    const char *sbsa = join_path(reader, "sbsa.json");
    for (size_t i = first_set; i < source->set_count && access(sbsa, R_OK) == 0; i++)
        source_read_events(source, &source->sets[i], sbsa, "cpu", nullptr);
    json_object_put(reader->standard);
}

static void handle_perfmon_row(struct reader *reader)
{
    const char *const *columns = reader->columns;
    for (const struct core_role *role = roles; role < roles + ARRAY_SIZE(roles); role++) {
        if (strcmp(columns[COLUMN_ROLE], role->intel) != 0)
            continue;
        uint64_t native_model = 0;
        if (role->type == CORE_EFFICIENCY)
            parse_unsigned(columns[COLUMN_NATIVE_MODEL], &native_model);
        struct packed_model row = {.type = (uint8_t)role->type,
                                   .native_model = (uint16_t)native_model};
        const char *name = make_set_name(&reader->source->arena, columns[COLUMN_PATH], role);
        if (load_set(reader, join_path(reader, columns[COLUMN_PATH]), "cpu", name, &row.set))
            add_x86_models(reader, row);
    }
}

/* Adds a row's metrics to the event set of the same CPU model and core type. */
static void handle_perfmon_metrics_row(struct reader *reader)
{
    struct source *source = reader->source;
    struct source matched = {};
    struct reader matcher = *reader;
    matcher.source = &matched;
    add_x86_models(&matcher, (struct packed_model){});
    bool is_atom = strstr(reader->columns[COLUMN_ROLE], "Atom");
    for (size_t i = 0; matched.model_count && i < source->model_count; i++) {
        const struct packed_model *row = &source->models[i];
        if (row->family == matched.models->family && row->model == matched.models->model &&
            row->steppings == matched.models->steppings &&
            is_atom == (row->type == CORE_EFFICIENCY) && !source->sets[row->set].metric_count)
            source_read_perfmon_metrics(source, &source->sets[row->set],
                                        join_path(reader, reader->columns[COLUMN_PATH]));
    }
    arena_free(&matched.arena);
}

void source_read_mapfiles(struct source *source, const char *directory)
{
    struct reader perfmon = {.source = source, .directory = directory}, x86 = perfmon,
                  arm = perfmon;
    x86.directory = join_path(&perfmon, "tools/perf/pmu-events/arch/x86");
    arm.directory = join_path(&perfmon, "tools/perf/pmu-events/arch/arm64");
    for_each_row(&x86, "core", handle_linux_x86_row);
    read_linux_arm(&arm);
    for_each_row(&perfmon, "core", handle_perfmon_row);
    for_each_row(&perfmon, "hybridcore", handle_perfmon_row);
    for_each_row(&perfmon, "metrics", handle_perfmon_metrics_row);
}
