/* The UEFI system table, and wrappers of the boot and runtime services. */
#pragma once

#include "boot/tables/numa.h"
#include "lib/bare/efi.h"
#include "lib/bytes.h"
#include "lib/text.h"

extern EFI_HANDLE image_handle;
extern EFI_SYSTEM_TABLE *system_table;
extern EFI_BOOT_SERVICES *boot_services;
extern struct numa_map firmware_numa_map;

/* Converts one of gnu-efi's GUID initializers to a pointer, as in GUID(LOADED_IMAGE_PROTOCOL). */
#define GUID(...) (&(EFI_GUID)__VA_ARGS__)

/* Stores `image` and `system` in the globals above. Call it before anything else, even the heap. */
void firmware_open(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

/* Locates the ACPI tables, SMBIOS and the device tree, and fills `firmware_numa_map`. */
void firmware_read_tables(void);

/* Returns true if the firmware vendor is U-Boot. */
bool firmware_is_u_boot(void);

/* Returns the interface of `protocol` on `handle`, or null if it has none or `handle` is null. */
void *firmware_get_protocol(EFI_HANDLE handle, EFI_GUID *protocol);

/* Returns the first interface of `protocol` on any handle, or null. */
void *firmware_find_protocol(EFI_GUID *protocol);

/* Returns the configuration table identified by `guid`, or null. */
void *firmware_get_table(const EFI_GUID *guid);

/* Returns the flattened device tree, which is empty if the firmware has none. */
struct bytes firmware_get_device_tree(void);

/* Returns the handles that support `protocol`, and sets `count`. The caller frees the array. */
EFI_HANDLE *firmware_list_handles(EFI_GUID *protocol, size_t *count);

/* Returns true if the device path of `device` has a node of `type` and `subtype`. */
bool firmware_path_has_node(EFI_HANDLE device, unsigned type, unsigned subtype);

/* Busy-waits for `microseconds`. */
void firmware_stall(uint64_t microseconds);

/*
 * Halts the CPU for `microseconds`, rounded up to a timer tick. Returns false if the timer fails.
 */
bool firmware_sleep(uint64_t microseconds);

struct memory_map {
    void *entries;       /* the caller frees them */
    size_t size, stride; /* in bytes: of the map, and of one descriptor */
};

/* Returns the current UEFI memory map, whose size is 0 on failure. */
struct memory_map firmware_get_memory_map(void);

/*
 * Appends the content of the variable `name` of `vendor` to `value`. Returns GetVariable()'s
 * status.
 */
EFI_STATUS firmware_get_variable(CHAR16 *name, EFI_GUID *vendor, struct text *value);

/* Returns a description of `status`. The next call may overwrite it. */
const char *firmware_strerror(EFI_STATUS status);
