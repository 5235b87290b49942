/*
 * The data of embedded_programs.h. The build defines WITH_ARCH for each architecture that it
 * builds.
 */
    .macro program name, file
    .section .rodata
    .globl \name, \name\()_end
\name:
    .ifnb \file
    .incbin "\file"
    .endif
\name\()_end:
    .endm

#ifdef WITH_x86_64
    program program_x86_64, barecount.efi
    program program_sim, sim.efi
#else
    program program_x86_64
    program program_sim
#endif

#ifdef WITH_aarch64
    program program_aarch64, barecount-aarch64.efi
#else
    program program_aarch64
#endif
