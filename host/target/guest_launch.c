/* Builds QEMU's command line, and the memory files that it names. */
#include "host/image/embedded_programs.h"
#include "host/image/image.h"
#include "host/os/scoped.h"
#include "host/target/firmware_search.h"
#include "host/target/guest.h"
#include "lib/libc.h"

#include <unistd.h>

#define TPM_ADDRESS 0xfed40000

struct command_line {
    struct arena arena;
    struct string_list argv;
    struct memory_file files[3];
    size_t file_count;
};

const char *get_system_root(void)
{
    return getenv("BARECOUNT_ROOT") ?: "";
}

/* An invalid size counts as 0 here, since the image reports it as an error of that item alone. */
static uint64_t evaluate_size(const struct plan_item *item, const char *expression)
{
    int64_t value;
    struct error ignored;
    if (!expression ||
        !expression_evaluate(expression, item->params, item->kernel->param_count, &value, &ignored))
        return 0;
    return value < 0 ? 0 : MIN((uint64_t)value, BIT(48));
}

static uint64_t get_item_bytes(const struct plan *plan, const struct plan_item *item)
{
    uint64_t total = 0;
    for (size_t i = 0; i < item->kernel->buffer_count; i++) {
        const struct buffer *buffer = &item->kernel->buffers[i];
        bool is_huge = plan->job->measure.page_size == PAGES_1G ||
                       evaluate_size(item, buffer->page_size) == GiB;
        uint64_t page = is_huge ? GiB : 2 * MiB;
        total += ALIGN_UP(evaluate_size(item, buffer->size), page) +
                 MAX(evaluate_size(item, buffer->align), page);
    }
    for (size_t i = 0; i < item->kernel->fragment_count; i++)
        total += item->kernel->fragments[i].zero_count;
    return total;
}

uint64_t guest_get_buffer_bytes(const struct plan *plan, size_t index)
{
    SCOPED_ARENA arena = {};
    const struct plan_item *item = &plan->items[index];
    uint64_t bytes = get_item_bytes(plan, item);
    bytes += plan->corunner ? get_item_bytes(plan, plan_create_corunner(plan, item, &arena)) : 0;
    return bytes;
}

/* For the program of a hosted kernel, whose heap gets half of the free memory. */
#define HOSTED_KERNEL_BYTES (1280 * MiB)

/* For the jobs of a session, which are not known when its guest boots. */
#define SESSION_BYTES (2 * GiB)

/* Pages that the guest never touches cost the host nothing. */
static uint64_t get_memory_size(const struct guest *guest, const struct plan *plan,
                                const struct memory_file *image)
{
    /* An item that needs more than the host has is ignored here, and fails in the image. */
    uint64_t max_bytes =
        (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4 * 3;
    uint64_t buffers = guest->input_path ? MIN(SESSION_BYTES, max_bytes) : 0;
    uint64_t threads = guest_count_threads(&guest->topology);
    for (size_t i = 0; i < plan->item_count; i++) {
        uint64_t bytes = guest_get_buffer_bytes(plan, i);
        if (plan->job->cpus.together || (plan->corunner && threads > 2) ||
            plan->items[i].kernel->grouping != GROUPING_DEFAULT)
            bytes = MIN(MIN(bytes, max_bytes) * threads, MAX(bytes, max_bytes));
        buffers = bytes <= max_bytes ? MAX(buffers, bytes) : buffers;
    }
    /* A heap that is already there must leave enough for the buffers of a later kernel. */
    if (plan->job->programs.count > 0)
        buffers = MIN(2 * buffers + HOSTED_KERNEL_BYTES, max_bytes);
    /*
     * The guest holds copies of the job: the initrd, the loaded image, its arguments and its
     * kernels.
     */
    uint64_t overhead = 512 * MiB + (threads - 1) * (12 * MiB) +
                        8 * (uint64_t)lseek(image->descriptor, 0, SEEK_END);
    /* A large q35 machine has 2 GiB below the PCI hole, and no buffer can span that. */
    uint64_t size = overhead + buffers <= 2 * GiB ? overhead + buffers : 3 * GiB + buffers;
    return ALIGN_UP(size, 2 * MiB);
}

#define ADD(line, ...) ADD_ARGUMENTS(&(line)->arena, &(line)->argv, __VA_ARGS__)

static const char *add_file(struct command_line *line, const void *bytes, size_t size)
{
    struct memory_file *file = &line->files[line->file_count++];
    memory_file_create(file, bytes, size);
    return file->path;
}

/*
 * Concatenated, the two files form a ROM, which boots a second faster than flash but saves no
 * variables.
 *
 * OVMF waits 1.5 s for a TPM unless its address reads as 0xff, so `is_padded` extends the ROM down
 * to that address. KVM has pages of its own in that range.
 */
static bool add_firmware(struct command_line *line, const char *arch, bool is_padded,
                         struct error *error)
{
    struct qemu_firmware firmware;
    if (!qemu_find_firmware(&line->arena, get_system_root(), arch, &firmware, error))
        return false;
    if (!firmware.is_concatenated) {
        ADD(line, "-bios", firmware.code);
        return true;
    }
    SCOPED_TEXT files = {}, rom = {};
    if (!file_read(firmware.variables, 64 * MiB, &files, error) ||
        !file_read(firmware.code, 64 * MiB, &files, error))
        return fail_in(error, "firmware");
    if (is_padded && files.length < 4 * GiB - TPM_ADDRESS)
        text_repeat(&rom, '\xff', 4 * GiB - TPM_ADDRESS - files.length);
    text_append(&rom, text_string(&files), files.length);
    ADD(line, "-bios", add_file(line, rom.data, rom.length));
    return true;
}

static bool add_programs(struct command_line *line, const struct guest *guest,
                         const struct plan *plan, size_t skip, struct error *error)
{
    const char *options =
        arena_printf(&line->arena, "--format json\n--then %s\n%s",
                     guest->input_path ? "prompt" : "shutdown", guest->image_options ?: "");
    if (skip > 0)
        options = arena_printf(&line->arena, "%s--skip %zu\n", options, skip);
    struct memory_file *image = &line->files[line->file_count];
    if (!image_create_program(plan->job, job_get_arch(plan->job), options, image, error))
        return false;
    line->file_count++;
    ADD(line, "-m", arena_printf(&line->arena, "%luM", get_memory_size(guest, plan, image) / MiB));
    auto simulator = embedded_program_get_simulator();
    if (guest->sim_options)
        ADD(line, "-kernel", add_file(line, simulator.data, simulator.size), "-append",
            guest->sim_options, "-initrd", image->path);
    else
        ADD(line, "-kernel", image->path);
    return true;
}

bool guest_start(const struct guest *guest, const struct plan *plan, size_t skip,
                 struct subprocess *qemu, struct error *error)
{
    const char *program = getenv("BARECOUNT_QEMU"), *arch = job_get_arch(plan->job);
    struct command_line line = {};
    /* A file, unlike stdio, makes the guest wait for a slow reader and leaves terminals alone. */
    ADD(&line, program ?: arena_printf(&line.arena, "qemu-system-%s", arch), "-nodefaults",
        "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot", "-serial",
        guest->input_path ? "stdio" : "file:/dev/stdout", "-machine", guest->machine);
    /* By default, the translations of a session's kernels would accumulate up to 1 GiB. */
    for (const char *const *word = guest->processor; *word; word++)
        ADD(&line, guest->input_path && strcmp(*word, "tcg") == 0 ? "tcg,tb-size=32" : *word);
    ADD(&line, "-smp",
        arena_printf(&line.arena, "sockets=%lu,cores=%lu,threads=%lu", guest->topology.sockets,
                     guest->topology.cores, guest->topology.threads));
    bool ok = add_firmware(&line, arch, guest->pads_firmware, error) &&
              add_programs(&line, guest, plan, skip, error);
    ok = ok && guest_spawn(guest, line.argv.items, qemu, error);
    for (size_t i = 0; i < line.file_count; i++)
        memory_file_close(&line.files[i]);
    arena_free(&line.arena);
    return ok;
}
