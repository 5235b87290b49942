/* Calls to secure firmware or a hypervisor, by Arm's SMC Calling Convention. */
#pragma once

#include "arch/aarch64/bare/hw/board.h"

/* Returns whether the hypervisor behind `conduit` is Linux's KVM. */
bool psci_is_kvm(enum conduit conduit);

/* Returns whether PSCI reports that the CPU with `affinity` is off. */
bool psci_is_off(enum conduit conduit, uint64_t affinity);

/*
 * Starts the CPU with `affinity` at `entry`, at the caller's exception level and with `context` in
 * X0. Returns whether PSCI accepted the call.
 */
bool psci_cpu_on(enum conduit conduit, uint64_t affinity, uint64_t entry, uint64_t context);

/* Powers off the calling CPU. Returns only if PSCI rejects the call. */
void psci_cpu_off(enum conduit conduit);
