/* `--arch aarch64 --on qemu`: the image on QEMU's virt board, with QEMU's own PMU. */
#include "host/target/guest.h"
#include "lib/libc.h"

#define GICV2_MAX_CORES 8
#define CPUS "cortex-a72, neoverse-n1, max"

/* Each CPU's name, its extra -cpu properties, and the GIC version that it usually comes with. */
static const struct arm_cpu {
    const char *name, *properties;
    unsigned gic;
} cpus[] = {
    {"cortex-a72", "", 2},
    {"neoverse-n1", "", 3},
    {"max", ",pauth-impdef=on", 3}, /* the architected cipher is slow to emulate */
};

/* Each option with its -machine property. A later property overrides an earlier one. */
static const char *const options[][2] = {
    {"el2", "virtualization=on"},
    {"acpi=off", "acpi=off"},
    {"gic=2", "gic-version=2"},
    {"gic=3", "gic-version=3"},
};

static const struct arm_cpu *find_cpu(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
        if (!strcasecmp(name, cpus[i].name))
            return &cpus[i];
    return nullptr;
}

static const char *find_option(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        if (!strcasecmp(name, options[i][0]))
            return options[i][1];
    return nullptr;
}

/* `detail` is [CPU][,OPTION...]. */
bool guest_configure_aarch64(struct arena *arena, const struct plan *plan, const char *detail,
                             struct guest *guest, struct error *error)
{
    const struct arm_cpu *cpu = &cpus[0];
    const char *properties = "";
    struct guest_topology topology = {};
    char *rest = arena_copy(arena, detail, strlen(detail));
    for (const char *word; (word = strsep(&rest, ","));) {
        if (find_cpu(word))
            cpu = find_cpu(word);
        else if (find_option(word))
            properties = arena_printf(arena, "%s,%s", properties, find_option(word));
        else if (*word && !guest_parse_topology(&topology, word))
            return fail(error,
                        "--on qemu: '%s' is not a CPU of aarch64 (" CPUS ") or one of its "
                        "options (el2, acpi=off, gic=2, gic=3, cores=N)",
                        word);
    }
    if (!guest_fit_topology(&topology, plan, error))
        return false;
    unsigned gic = guest_count_threads(&topology) > GICV2_MAX_CORES ? 3 : cpu->gic;
    /* QEMU counts instructions only with -icount. */
    const char *const processor[] = {
        "-accel",  "tcg",
        "-icount", "shift=7,sleep=off",
        "-cpu",    arena_printf(arena, "%s%s", cpu->name, cpu->properties),
        nullptr};
    *guest = (struct guest){
        .target = arena_printf(arena, "qemu:%s", cpu->name),
        .machine = arena_printf(arena, "virt,gic-version=%u%s", gic, properties),
        .processor = memcpy(arena_alloc(arena, sizeof(processor)), processor, sizeof(processor)),
        .topology = topology,
        .boot_seconds = 120,
    };
    return true;
}
