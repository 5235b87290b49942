/* The simulator's use of UEFI: it loads the image, and makes OVMF as strict as real firmware. */
#pragma once

#include "lib/bare/efi.h"
#include "lib/base.h"

/*
 * Loads QEMU's initrd if `from_initrd` is set, and otherwise the first removable-media boot file,
 * as a child of `self`. Returns its handle, or calls die().
 */
EFI_HANDLE firmware_load_image(EFI_BOOT_SERVICES *boot, EFI_HANDLE self, BOOLEAN from_initrd);

/* Returns the loaded image protocol of `image`, or calls die(). */
EFI_LOADED_IMAGE *firmware_get_image_info(EFI_BOOT_SERVICES *boot, EFI_HANDLE image);

/*
 * Patches `system` to reject the MP Services calls that real firmware rejects, and to report the
 * audit before a reset.
 */
void firmware_wrap_services(EFI_SYSTEM_TABLE *system);

/* Stores up to `capacity` IDs in `apic_ids`, ascending from the boot CPU's. Returns their count. */
size_t firmware_list_processors(EFI_BOOT_SERVICES *boot, uint32_t *apic_ids, size_t capacity);
