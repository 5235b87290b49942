/*
 * The format in which a job carries the instruction table. The command derives the forms, and
 * writes one JSON object that all have in common, then one for each form:
 *
 *   common  {"bridges":[CODE...], "padding":CODE}
 *   form    {"form", "extension", "requires" or "reason", "figures":[{"from", "to", "trials"}...]}
 *   trial   CODE, with "slow", "bound", "helped", "paddable" and a count for each of "bridges"
 *   CODE    {"asm", "init", "body" and "set_up" in base64, "count", "loop", "copies"}
 *
 * A trial is a test case, and "bridges" is indexed by enum dependency_link. The figure without
 * "from" is the throughput. A figure reports its fastest test case, and its fastest "slow" one.
 *
 * Zen 5 adds up to two cycles to a one-cycle vector instruction while its scheduler is full, which
 * an unpadded dependency chain causes. "padding" is the NOPs to emit after each copy, so that the
 * copies are dispatched no faster than they execute.
 */
#pragma once

/* Instructions that feed an output back into an input. The target times the first two kinds. */
enum dependency_link {
    LINK_XORS,     /* between general-purpose registers */
    LINK_FLAGS,    /* to or from the flags: half of a round trip */
    LINK_CROSSING, /* between other register files: at least one cycle */
    LINK_KIND_COUNT,
};
