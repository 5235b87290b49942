#include "bench/kernel/requirements.h"

#include "lib/libc.h"
#include "lib/parse.h"

const char *requirements_find_unmet(struct arena *arena, const struct cpu_info *cpu, bool has_ring0,
                                    const char *requirements)
{
    for (const char *cursor = requirements; *(cursor += strspn(cursor, " "));) {
        const char *name = arena_copy(arena, cursor, strcspn(cursor, " "));
        cursor += strlen(name);
        if (strcmp(name, "ring0") == 0 ? !has_ring0 : !cpu_has_feature(cpu, name))
            return name;
    }
    return nullptr;
}

/* Returns the start of the features of the entry in `feature_map` that covers `offset`, or "". */
static const char *find_features(const char *feature_map, size_t offset)
{
    const char *features = "", *cursor = feature_map ? feature_map : "";
    for (uint64_t start; scan_digits(&cursor, 10, &start) && start <= offset && *cursor == ':';) {
        features = cursor + 1;
        cursor += strcspn(cursor, " ");
        cursor += strspn(cursor, " ");
    }
    return features;
}

static const char *find_missing(struct arena *arena, const struct cpu_info *cpu,
                                const char *features)
{
    for (size_t length; *features && (length = strcspn(features, "+ "));) {
        const char *name = arena_copy(arena, features, length);
        if (!cpu_has_feature(cpu, name))
            return name;
        features += length + (features[length] == '+');
    }
    return "";
}

const char *requirements_find_missing_feature(struct arena *arena, const struct cpu_info *cpu,
                                              const struct kernel *kernel, enum stage stage,
                                              size_t offset)
{
    const char *features = "";
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        const struct fragment *fragment = &kernel->fragments[i];
        if (fragment->stage != stage)
            continue;
        if (offset < fragment->size) {
            features = find_features(fragment->feature_map, offset);
            break;
        }
        offset -= fragment->size;
    }
    return find_missing(arena, cpu, features);
}

const char *requirements_find_program_feature(struct arena *arena, const struct cpu_info *cpu,
                                              const struct program *program, uint64_t address)
{
    return find_missing(arena, cpu, find_features(program->feature_map, address - PROGRAM_ADDRESS));
}
