/* `--on qemu`: the image on an emulated machine, under a model of the PMU or with none. */
#include "bench/plan/plan_modes.h"
#include "host/os/file.h"
#include "host/os/scoped.h"
#include "host/target/guest.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "lib/unicode.h"
#include "sim/model/options.h"

#define PLAIN "plain"
#define BLANKS " \t\r\n"
#define MAX_OPTIONS_LENGTH 30000
/* The time to start one more CPU and check its counters, on a busy host. */
#define SECONDS_PER_THREAD 10

/* The model counts instructions by the clock, which -icount advances for each instruction. */
static const char *const icount_arguments[] = {
    "-accel", "tcg", "-cpu", "max", "-icount", "shift=7,sleep=off", nullptr};
static const char *const plain_arguments[] = {"-accel", "tcg", "-cpu", "max", nullptr};

/* Returns the model's spelling of the CPU `name`, or null with `error` set. */
static const char *find_cpu(struct arena *arena, const char *name, struct error *error)
{
    if (!*name)
        return sim_get_cpu_name(0);
    if (!strcasecmp(name, PLAIN))
        return PLAIN;
    const struct sim_cpu *hybrid = sim_find_hybrid_cpu(name, 'p');
    if (hybrid)
        return arena_copy(arena, hybrid->name, strlen(name));

    struct nearest nearest = {.name = name};
    SCOPED_TEXT cpu_names = {};
    for (size_t i = 0; sim_get_cpu_name(i); i++) {
        if (!strcasecmp(name, sim_get_cpu_name(i)))
            return sim_get_cpu_name(i);
        nearest_update(&nearest, sim_get_cpu_name(i));
        text_printf(&cpu_names, "%s, ", sim_get_cpu_name(i));
    }
    nearest_update(&nearest, PLAIN);
    if (nearest.best)
        error_set(error, "--on qemu: there is no CPU '%s'; did you mean %s?", name, nearest.best);
    else
        error_set(error, "--on qemu: there is no CPU '%s'; there are %sand " PLAIN, name,
                  text_string(&cpu_names));
    return nullptr;
}

/* Returns the model's options in the file `path` as one line, or null with `error` set. */
static const char *read_options(struct arena *arena, const char *cpu, const char *path,
                                struct error *error)
{
    SCOPED_TEXT raw = {}, content = {}, line = {};
    if (!file_read(path, MiB, &raw, error))
        return nullptr;
    unicode_decode(&content, text_string(&raw), raw.length);
    text_printf(&line, "cpu=%s", cpu);
    for (const char *cursor = text_string(&content); *(cursor += strspn(cursor, BLANKS));) {
        size_t length = strcspn(cursor, *cursor == '#' ? "\r\n" : BLANKS "#");
        if (*cursor != '#')
            text_printf(&line, " %.*s", (int)length, cursor);
        cursor += length;
    }
    if (strlen(text_string(&content)) != content.length)
        error_set(error, "%s is not text; save it as UTF-8", path);
    else if (line.length > MAX_OPTIONS_LENGTH)
        error_set(error, "%s: the model takes %d characters of options", path, MAX_OPTIONS_LENGTH);
    else if (!sim_parse_options(&(struct sim_options){}, line.data, error))
        error_prefix(error, "%s", path);
    else
        return arena_printf(arena, "%s", line.data);
    return nullptr;
}

/* `detail` is CPU[,OPTION...]. */
static bool configure_x86_64(struct arena *arena, const struct plan *plan, const char *detail,
                             struct guest *guest, struct error *error)
{
    char *options = arena_copy(arena, detail, strlen(detail));
    const char *cpu = find_cpu(arena, strsep(&options, ","), error);
    if (!cpu)
        return false;
    *guest = (struct guest){.target = arena_printf(arena, "qemu:%s", cpu),
                            .machine = "q35",
                            .processor = plain_arguments,
                            .pads_firmware = true,
                            .boot_seconds = 120};
    if (strcmp(cpu, PLAIN) != 0) {
        guest->processor = icount_arguments;
        /* By default every code counts, and a scan would list them all. */
        guest->sim_options = arena_printf(
            arena, "cpu=%s%s", cpu,
            mode_get_info(plan->job->measure.mode)->programs_raw_codes ? " others=0" : "");
    }
    while (options) {
        const char *option = strsep(&options, ",");
        if (guest_parse_topology(&guest->topology, option))
            continue;
        if (!guest->sim_options)
            return fail(error, "--on qemu:" PLAIN " has no model, so it takes no options but "
                               "sockets=, cores= and threads=");
        if (option[0] == '@' && !(option = read_options(arena, cpu, option + 1, error)))
            return false;
        guest->show_restored |= !strcmp(option, "trace");
        guest->sim_options = arena_printf(arena, "%s %s", guest->sim_options, option);
    }
    if (!guest_fit_topology(&guest->topology, plan, error))
        return false;
    /* The model detects the start of another CPU only in x2APIC mode. */
    if (guest->sim_options && guest_count_threads(&guest->topology) > 1)
        guest->sim_options = arena_printf(arena, "%s x2apic", guest->sim_options);
    return true;
}

int guest_configure_qemu(struct arena *arena, const struct plan *plan, const char *detail,
                         struct guest *guest, struct error *error)
{
    bool is_aarch64 = strcmp(job_get_arch(plan->job), "aarch64") == 0;
    auto configure = is_aarch64 ? guest_configure_aarch64 : configure_x86_64;
    if (!configure(arena, plan, detail, guest, error))
        return EXIT_USAGE;
    guest->boot_seconds += SECONDS_PER_THREAD * (double)(guest_count_threads(&guest->topology) - 1);
    return EXIT_MEASURED;
}
