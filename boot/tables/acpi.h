/* Finds ACPI's static tables. Calls no firmware. */
#pragma once

#include "lib/bytes.h"
#include "lib/text.h"

/* Locates the XSDT or RSDT through `rsdp`, which is null on a machine without ACPI. */
void acpi_open(const void *rsdp);

/*
 * Returns the first table with `signature`, such as "APIC", including its header; empty if absent.
 */
struct bytes acpi_get_table(const char *signature);

/* Writes the JSON member "acpi" to `out`: the header of each table, but not its content. */
void acpi_describe(struct text *out);

/* Returns the ECAM address of a PCI Express function according to MCFG, or 0 if it has none. */
uint64_t acpi_get_pci_address(uint64_t segment, uint64_t bus, uint64_t device, uint64_t function);
