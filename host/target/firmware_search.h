/* Finds UEFI firmware for QEMU. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"

/* The paths of two raw files: the firmware, and the template of its variables. */
struct qemu_firmware {
    const char *code, *variables;
    bool is_concatenated; /* the ROM is `variables` followed by `code`, not `code` alone */
};

/*
 * Sets `firmware`, allocating from `arena`, from BARECOUNT_OVMF_CODE and BARECOUNT_OVMF_VARS, or
 * else from the first QEMU firmware descriptor under `root` that supports the q35 or virt machine
 * of `arch` without Secure Boot. Fails if there is none.
 */
bool qemu_find_firmware(struct arena *arena, const char *root, const char *arch,
                        struct qemu_firmware *firmware, struct error *error);
