/* The parts of `--on kvm` that depend on the host's architecture. */
#pragma once

#include "host/target/guest.h"

/* QEMU's options for the -cpu argument `cpu`. The threads' names identify their virtual CPUs. */
#define KVM_PROCESSOR(cpu)                                                                         \
    ((const char *const[]){"-accel", "kvm", "-cpu", cpu, "-name", "barecount,debug-threads=on",    \
                           nullptr})

struct kvm_arch {
    const char *machine;          /* QEMU's -machine argument */
    const char *const *processor; /* KVM_PROCESSOR() */
    const char *no_device_remedy; /* what to do if /dev/kvm does not exist */
    /* Fails unless KVM can give one guest for `job` the PMU of all `cpu_count` host CPUs. */
    bool (*check_pmu)(const struct job *job, const struct cpu_location *locations, size_t cpu_count,
                      struct error *error);
};

extern const struct kvm_arch kvm_x86_64, kvm_aarch64;

/* Like a guest_configure_fn, for a guest of `arch`, which must be the host's. */
int kvm_configure_guest(const struct kvm_arch *arch, struct arena *arena, const struct plan *plan,
                        struct guest *guest, struct error *error);

/* Opens `path` under get_system_root() with `flags`. Returns a descriptor, or -1 and sets errno. */
int kvm_open_system_file(const char *path, int flags);
