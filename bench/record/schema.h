/* Limits and column names that the writers and the readers of records must agree on. */
#pragma once

/* The maximum number of kernels in a scan, and so of "counts" in a "response" record. */
#define SCAN_MAX_KERNELS 64

/* The minimum number of placements whose values give a usable spread. */
#define MIN_PLACEMENTS_FOR_SPREAD 3

/* The depth of the deepest vendor's top-down tree. */
#define MAX_TOPDOWN_LEVEL 6

/* The percentage points by which a vendor's formula can leave 0 to 100% with consistent counts. */
#define SHARE_TOLERANCE 5

/* The "reason" of a share that is further out, and of every top-down node if it is at level 1. */
#define SHARE_OUT_OF_RANGE "the formula's value is far outside 0 to 100%"
#define SHARE_INCONSISTENT "the counts are inconsistent: level 1 is far outside 0 to 100%"

/*
 * The "ports" of an "instruction" record: each column, then the names that its event has had. No
 * CPU has more than a dozen of them.
 */
#define PORT_COLUMNS(X)                                                                            \
    X(p0, "UOPS_DISPATCHED.PORT_0", "UOPS_DISPATCHED_PORT.PORT_0", "UOPS_EXECUTED.PORT0")          \
    X(p1, "UOPS_DISPATCHED.PORT_1", "UOPS_DISPATCHED_PORT.PORT_1", "UOPS_EXECUTED.PORT1")          \
    X(p2, "UOPS_DISPATCHED_PORT.PORT_2")                                                           \
    X(p3, "UOPS_DISPATCHED_PORT.PORT_3")                                                           \
    X(p2_3, "UOPS_DISPATCHED.PORT_2_3")                                                            \
    X(p2_3_10, "UOPS_DISPATCHED.PORT_2_3_10")                                                      \
    X(p4, "UOPS_DISPATCHED_PORT.PORT_4")                                                           \
    X(p4_9, "UOPS_DISPATCHED.PORT_4_9")                                                            \
    X(p5, "UOPS_DISPATCHED.PORT_5", "UOPS_DISPATCHED_PORT.PORT_5", "UOPS_EXECUTED.PORT5")          \
    X(p5_11, "UOPS_DISPATCHED.PORT_5_11")                                                          \
    X(p6, "UOPS_DISPATCHED.PORT_6", "UOPS_DISPATCHED_PORT.PORT_6")                                 \
    X(p7, "UOPS_DISPATCHED_PORT.PORT_7")                                                           \
    X(p7_8, "UOPS_DISPATCHED.PORT_7_8")                                                            \
    X(int, "UOPS_DISPATCHED.INT_EU_ALL", "de_dis_ops_from_decoder.any_integer_dispatch",           \
      "de_dis_ops_from_decoder.disp_op_type.any_integer_dispatch")                                 \
    X(fp, "de_dis_ops_from_decoder.any_fp_dispatch")                                               \
    X(fp0, "UOPS_DISPATCHED.V0", "fpu_pipe_assignment.total0")                                     \
    X(fp1, "UOPS_DISPATCHED.V1", "fpu_pipe_assignment.total1")                                     \
    X(fp2, "UOPS_DISPATCHED.V2", "fpu_pipe_assignment.total2")                                     \
    X(fp3, "UOPS_DISPATCHED.V3", "fpu_pipe_assignment.total3")                                     \
    X(load, "UOPS_DISPATCHED.LOAD", "ls_dispatch.ld_dispatch")                                     \
    X(store, "UOPS_DISPATCHED.STD", "ls_dispatch.store_dispatch")                                  \
    X(load_store, "ls_dispatch.ld_st_dispatch")
