/* Finds PCI configuration space that is safe to read. */
#pragma once

#include "lib/base.h"

/*
 * Returns the physical address of a PCI Express function's configuration space, or 0 if none
 * exists.
 */
uint64_t pci_find_function(void);
