/* Chooses the kind of boot media, sizes it, and signs its programs. */
#include "host/image/image.h"

#include "bench/job/cpu_list.h"
#include "bench/metrics/metrics.h"
#include "bench/plan/plan.h"
#include "bench/plan/plan_modes.h"
#include "host/compiler/compiler.h"
#include "host/forms/forms.h"
#include "host/image/boot_media.h"
#include "host/image/embedded_programs.h"
#include "host/image/pe.h"
#include "host/os/exit_status.h"
#include "host/os/log.h"
#include "host/os/scoped.h"
#include "host/os/subprocess.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "lib/shell.h"

#include <libgen.h>
#include <sys/stat.h>

/* Assumptions for the size of a disk image. */
enum { BOOT_COUNT = 4, ASSUMED_CPU_COUNT = 64, ASSUMED_SAMPLE_COUNT = 1000 };
enum { RESULT_BYTES = 1024, COUNT_BYTES = 256, SAMPLE_BYTES = 16 };

enum output_kind { OUTPUT_DISK_IMAGE, OUTPUT_PROGRAM, OUTPUT_DIRECTORY };

static bool has_forms(const struct job *job)
{
    return mode_get_info(job->measure.mode)->has_instruction_forms;
}

/* A mistyped device name would otherwise be created as a directory, which looks like success. */
static bool is_in_dev(const char *path)
{
    char *copy = strdup(path);
    char *parent = copy ? realpath(dirname(copy), nullptr) : nullptr;
    bool inside = parent && !strcmp(parent, "/dev");
    free(parent);
    free(copy);
    return inside;
}

static bool choose_output_kind(const char *path, enum output_kind *kind, struct error *error)
{
    if (!path || !*path)
        return fail(error, "`image` needs an output: -o X.img, -o X.efi or -o DIRECTORY");
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool is_directory = exists && S_ISDIR(status.st_mode);
    if (exists ? !is_directory && !S_ISREG(status.st_mode) : is_in_dev(path))
        return fail(error,
                    "%s is a device or other special file, which barecount never writes to. "
                    "Make an X.img, and copy that to the USB drive with dd",
                    path);
    const char *slash = strrchr(path, '/');
    if (is_directory || (!exists && !strchr(slash ? slash : path, '.')))
        *kind = OUTPUT_DIRECTORY;
    else if (glob_match("*.img", path))
        *kind = OUTPUT_DISK_IMAGE;
    else if (glob_match("*.efi", path))
        *kind = OUTPUT_PROGRAM;
    else
        return fail(error, "%s: the output must be an X.img, an X.efi or a directory", path);
    return true;
}

/* The target machine is not known yet, so "all" counts as ASSUMED_CPU_COUNT CPUs. */
static uint64_t estimate_result_count(const struct plan *plan)
{
    auto cpus = &plan->job->cpus;
    const struct cpu_list *list = &cpus->list;
    uint64_t cpu_count =
        list->has_all || list->types || !list->end ? ASSUMED_CPU_COUNT : list->end - list->lowest;
    uint64_t result_count = 0;
    for (size_t i = 0; i < plan->item_count; i++) {
        enum cpu_grouping grouping = plan->items[i].kernel->grouping;
        uint64_t group_count = 1;
        if (grouping == GROUPING_PAIRS)
            group_count = cpu_count * cpu_count / 2;
        else if (cpus->list_text || grouping == GROUPING_GROWING)
            group_count = cpu_count + cpus->together;
        result_count += plan_item_count_values(&plan->items[i]) * group_count;
    }
    return MIN(result_count, JOB_MAX_RESULTS);
}

/* Returns enough space for the results of several boots, up to what a small USB drive holds. */
static uint64_t estimate_results_bytes(const struct plan *plan)
{
    const struct measure_options *options = &plan->job->measure;
    uint64_t sample_count =
        options->sample_count == AUTOMATIC ? ASSUMED_SAMPLE_COUNT : options->sample_count;
    uint64_t count_bytes = COUNT_BYTES + (options->raw ? sample_count * SAMPLE_BYTES : 0);
    uint64_t metric_count = options->metrics ? options->metrics->shown_count : 0;
    uint64_t result_bytes =
        RESULT_BYTES + (options->events.count + 2 + 3 * metric_count) * count_bytes;
    result_bytes += has_forms(plan->job) ? RESULT_BYTES : 0;
    return MIN(BOOT_COUNT * estimate_result_count(plan) * result_bytes, 3 * GiB);
}

static bool sign_program(const struct job *job, struct memory_file *program, struct error *error)
{
    SCOPED_FILE unsigned_program = *program;
    *program = memory_file_create_empty();
    const char *sbsign[] = {
        "sbsign",   "--key",       job->command.sign_key, "--cert", job->command.sign_certificate,
        "--output", program->path, unsigned_program.path, nullptr};
    SCOPED_TEXT messages = {};
    return subprocess_execute(sbsign, SUBPROCESS_MERGED, &messages, error) ||
           fail_in(error, "--sign");
}

bool image_create_program(const struct job *job, const char *arch, const char *extra_options,
                          struct memory_file *program, struct error *error)
{
    struct bytes base_program = embedded_program_find(arch).bytes;
    if (!base_program.size)
        return fail(error,
                    "this build has no image for %s: run 'tools/install-packages cross', then make",
                    arch);
    SCOPED_TEXT options = {}, file = {};
    job_serialize(job, &options);
    text_add(&options, extra_options);
    if (options.length > JOB_MAX_TEXT)
        return fail(error, "the plan is larger than the limit of %lu MiB", JOB_MAX_TEXT / MiB);
    if (!pe_embed_plan(base_program.data, base_program.size, &options, &file, error))
        return false;
    memory_file_create(program, file.data, file.length);
    return true;
}

static bool write_output(const struct plan *plan, enum output_kind kind,
                         const struct boot_files *files, struct error *error)
{
    const char *path = plan->job->output.path;
    if (kind == OUTPUT_DISK_IMAGE)
        return boot_media_write_image(path, files, estimate_results_bytes(plan), error);
    if (kind == OUTPUT_PROGRAM)
        return boot_media_write_program(path, &files->items[0].content, error);
    return boot_media_write_directory(path, files, error);
}

static void print_boot_instructions(const struct plan *plan, enum output_kind kind)
{
    const struct job *job = plan->job;
    if (job->boot.exit_action == EXIT_ACTION_PROMPT && job->request_count == 0)
        log_message("wrote %s, which starts at its prompt", job->output.path);
    else
        log_message("wrote %s, with a plan of %zu result%s%s", job->output.path, plan->value_count,
                    plan->value_count == 1 ? "" : "s",
                    job->cpus.list_text || plan->has_cpu_groups ? " for each core or set of cores"
                                                                : "");
    SCOPED_TEXT quoted_path = {};
    shell_add_word(&quoted_path, job->output.path);
    if (kind == OUTPUT_DISK_IMAGE)
        log_message("to write it to a USB drive, erasing the drive (lsblk shows which sdX):\n"
                    "    sudo dd if=%s of=/dev/sdX bs=4M conv=fsync",
                    quoted_path.data);
    else if (kind == OUTPUT_PROGRAM)
        log_message("start it by PXE, by HTTP or from the UEFI shell");
    else
        log_message("copy the directory's contents to the root of a FAT32 USB drive");
    if (!job->command.sign_key)
        log_message("the image is not signed, so it boots only with Secure Boot off");
}

static bool add_program(const struct job *job, const char *arch, struct boot_files *files,
                        struct error *error)
{
    struct boot_file *file = &files->items[files->count];
    file->path = embedded_program_find(arch).path;
    if (!image_create_program(job, arch, "", &file->content, error))
        return false;
    files->count++;
    return !job->command.sign_key || sign_program(job, &file->content, error);
}

/* Disk images and directories also get the other architecture's program, if this build has it. */
static bool write_boot_files(const struct plan *plan, enum output_kind kind, struct error *error)
{
    const char *arch = job_get_arch(plan->job);
    struct boot_files files = {};
    bool ok = add_program(plan->job, arch, &files, error);
    bool is_single_arch = kind == OUTPUT_PROGRAM || has_forms(plan->job);
    for (size_t i = 0; ok && !is_single_arch && i < ARCH_COUNT; i++)
        if (embedded_program_get(i).bytes.size && strcmp(embedded_program_get(i).arch, arch) != 0)
            ok = add_program(plan->job, embedded_program_get(i).arch, &files, error);
    ok = ok && write_output(plan, kind, &files, error);
    for (size_t i = 0; i < files.count; i++)
        memory_file_close(&files.items[i].content);
    if (ok)
        print_boot_instructions(plan, kind);
    return ok;
}

int image_run_command(struct job *job, struct error *error)
{
    enum output_kind kind;
    if (!choose_output_kind(job->output.path, &kind, error))
        return EXIT_USAGE;
    if (has_forms(job) ? !forms_compile_job(job, false, error) : !compiler_compile_job(job, error))
        return EXIT_USAGE;
    [[gnu::cleanup(plan_free)]] struct plan plan;
    if (!plan_build(&plan, job, error))
        return EXIT_USAGE;
    if (job->command.show_code)
        compiler_show_code(&plan);
    return write_boot_files(&plan, kind, error) ? EXIT_MEASURED : EXIT_USAGE;
}
