/* A QEMU virtual machine that boots the image: the code that `--on qemu` and `--on kvm` share. */
#pragma once

#include "bench/job/cpu_list.h"
#include "host/os/subprocess.h"
#include "host/target/target.h"

/* `cores` is per socket, and `threads` per core. A member is 0 until it is chosen. */
struct guest_topology {
    uint64_t sockets, cores, threads;
};

/* Returns the number of logical CPUs in `topology`. */
static inline uint64_t guest_count_threads(const struct guest_topology *topology)
{
    return topology->sockets * topology->cores * topology->threads;
}

/* If `option` is sockets=N, cores=N or threads=N, stores N in `topology` and returns true. */
bool guest_parse_topology(struct guest_topology *topology, const char *option);
/* Chooses the zero members of `topology` to give `plan` its CPUs. Fails if a member is invalid. */
bool guest_fit_topology(struct guest_topology *topology, const struct plan *plan,
                        struct error *error);

struct guest {
    const char *target;           /* its name in the machine record */
    const char *machine;          /* for -machine */
    const char *const *processor; /* QEMU's options for the accelerator and CPU, then null */
    const char *sim_options;      /* for sim.efi, or null to boot the image without it */
    const char *image_options;    /* option lines to append to the job, or null */
    bool show_restored;           /* print the "sim: restored" message of sim.efi */
    bool needs_pmu;
    bool pads_firmware; /* see add_firmware() in guest_launch.c */
    struct guest_topology topology;
    const struct cpu_location *pins; /* the host CPU for each guest CPU, or null */
    size_t pin_count;
    size_t default_pin; /* index in `pins` of the CPU that measures without --cpus */
    /* If set, the guest boots to its prompt, and its serial port reads from this file. */
    const char *input_path;
    double boot_seconds; /* timeout for the machine record */
};

/*
 * Sets up `guest` for `plan`, allocating from `arena`. `detail` is what follows the colon in --on.
 * Returns an exit status.
 */
typedef int guest_configure_fn(struct arena *arena, const struct plan *plan, const char *detail,
                               struct guest *guest, struct error *error);
guest_configure_fn guest_configure_qemu, guest_configure_kvm;

/* Checks the record `machine` from `guest`, and adds what only the host knows to it. */
bool guest_adopt_machine(const struct guest *guest, struct record *machine, struct error *error);

/* Returns whether the console's `line` is a report of a fault from sim.efi. */
bool guest_is_fault_message(const char *line);

/* Prints the console's `line` if it is a message from the image or sim.efi, and returns whether. */
bool guest_print_message(const struct guest *guest, const char *line);

/*
 * Sets up `guest` for `plan` from `detail`, the text after `--on qemu:`. Fails if that is invalid.
 */
bool guest_configure_aarch64(struct arena *arena, const struct plan *plan, const char *detail,
                             struct guest *guest, struct error *error);

/* Returns the prefix of system paths: BARECOUNT_ROOT, for a container or a test, or else "". */
const char *get_system_root(void);

/* Starts `qemu` on `plan` without its first `skip` results. `qemu->output` is the serial port. */
bool guest_start(const struct guest *guest, const struct plan *plan, size_t skip,
                 struct subprocess *qemu, struct error *error);

/* Starts the command line `argv` as `qemu`, and pins its virtual CPUs to `guest->pins`, if any. */
bool guest_spawn(const struct guest *guest, const char *const *argv, struct subprocess *qemu,
                 struct error *error);

/* Returns the memory that the buffers of item `index` of `plan` need, including their alignment. */
uint64_t guest_get_buffer_bytes(const struct plan *plan, size_t index);

/*
 * Measures `plan` in `guest`, booting again after each crash. Writes to `sink`, and returns an exit
 * status.
 */
int guest_run(const struct guest *guest, const struct plan *plan, struct sink *sink,
              struct error *error);
