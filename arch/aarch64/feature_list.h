/* The named AArch64 features. The command checks kernels against them on any architecture. */
#pragma once

#include "arch/aarch64/registers.h"

/*
 * A feature is present if its 4-bit field is at least `min_value`. A signed field is -1 for none.
 */
static const struct feature {
    const char *name;
    enum sysreg reg;
    uint8_t shift, min_value;
    bool is_signed;
} features[] = {
    {"fp", ID_AA64PFR0_EL1, 16, 0, true},          {"asimd", ID_AA64PFR0_EL1, 20, 0, true},
    {"fphp", ID_AA64PFR0_EL1, 16, 1, true},        {"asimdhp", ID_AA64PFR0_EL1, 20, 1, true},
    {"sve", ID_AA64PFR0_EL1, 32, 1, false},        {"dit", ID_AA64PFR0_EL1, 48, 1, false},
    {"aes", ID_AA64ISAR0_EL1, 4, 1, false},        {"pmull", ID_AA64ISAR0_EL1, 4, 2, false},
    {"sha1", ID_AA64ISAR0_EL1, 8, 1, false},       {"sha2", ID_AA64ISAR0_EL1, 12, 1, false},
    {"sha512", ID_AA64ISAR0_EL1, 12, 2, false},    {"crc32", ID_AA64ISAR0_EL1, 16, 1, false},
    {"atomics", ID_AA64ISAR0_EL1, 20, 2, false},   {"asimdrdm", ID_AA64ISAR0_EL1, 28, 1, false},
    {"sha3", ID_AA64ISAR0_EL1, 32, 1, false},      {"sm3", ID_AA64ISAR0_EL1, 36, 1, false},
    {"sm4", ID_AA64ISAR0_EL1, 40, 1, false},       {"asimddp", ID_AA64ISAR0_EL1, 44, 1, false},
    {"asimdfhm", ID_AA64ISAR0_EL1, 48, 1, false},  {"flagm", ID_AA64ISAR0_EL1, 52, 1, false},
    {"flagm2", ID_AA64ISAR0_EL1, 52, 2, false},    {"rng", ID_AA64ISAR0_EL1, 60, 1, false},
    {"dcpop", ID_AA64ISAR1_EL1, 0, 1, false},      {"dcpodp", ID_AA64ISAR1_EL1, 0, 2, false},
    {"jscvt", ID_AA64ISAR1_EL1, 12, 1, false},     {"fcma", ID_AA64ISAR1_EL1, 16, 1, false},
    {"lrcpc", ID_AA64ISAR1_EL1, 20, 1, false},     {"ilrcpc", ID_AA64ISAR1_EL1, 20, 2, false},
    {"frint", ID_AA64ISAR1_EL1, 32, 1, false},     {"sb", ID_AA64ISAR1_EL1, 36, 1, false},
    {"bf16", ID_AA64ISAR1_EL1, 44, 1, false},      {"dgh", ID_AA64ISAR1_EL1, 48, 1, false},
    {"i8mm", ID_AA64ISAR1_EL1, 52, 1, false},      {"uscat", ID_AA64MMFR2_EL1, 32, 1, false},
    {"bti", ID_AA64PFR1_EL1, 0, 1, false},         {"ssbs", ID_AA64PFR1_EL1, 4, 1, false},
    {"mte", ID_AA64PFR1_EL1, 8, 2, false},         {"sme", ID_AA64PFR1_EL1, 24, 1, false},
    {"sme2", ID_AA64PFR1_EL1, 24, 2, false},       {"sve2", ID_AA64ZFR0_EL1, 0, 1, false},
    {"sveaes", ID_AA64ZFR0_EL1, 4, 1, false},      {"svepmull", ID_AA64ZFR0_EL1, 4, 2, false},
    {"svebitperm", ID_AA64ZFR0_EL1, 16, 1, false}, {"svebf16", ID_AA64ZFR0_EL1, 20, 1, false},
    {"svesha3", ID_AA64ZFR0_EL1, 32, 1, false},    {"svesm4", ID_AA64ZFR0_EL1, 40, 1, false},
    {"svei8mm", ID_AA64ZFR0_EL1, 44, 1, false},    {"svef32mm", ID_AA64ZFR0_EL1, 52, 1, false},
    {"svef64mm", ID_AA64ZFR0_EL1, 56, 1, false},
};
