/* The state between compiling a C or C++ kernel and building it. Internal to host/compiler. */
#pragma once

#include "host/compiler/builder.h"
#include "host/compiler/source/c_unit.h"
#include "host/compiler/source/linker.h"

struct c_build {
    const struct driver *driver; /* for the language of the kernel's own file */
    /* The kernel uses a library, so it becomes a static executable and not a set of fragments. */
    bool is_hosted;
    bool has_cxx;
    struct link_inputs inputs;      /* the kernel's file, and then each --link file */
    struct source *sources;         /* for each input; `text` is null for an object or an archive */
    struct c_unit *units;           /* for each input; zeroed unless it is C or C++ */
    struct link_result relocatable; /* unless `is_hosted`: the inputs and libgcc as one object */
    struct bytes executable;        /* if `is_hosted`: the linked ELF file */
};

/*
 * If `build` has several --link sources, compiles its sources in parallel, so that c_unit_compile()
 * then finds them in the cache.
 */
void c_build_fill_cache(struct compiler *compiler, const struct c_build *build);

/* Applies each distinct directive of the object, since a shared header repeats its directives. */
bool c_build_apply_directives(struct builder *builder);

/*
 * Links the hosted `build` into the static executable `result`. The directives must have been
 * applied to `builder`, whose object has the symbols of the inputs. Fails if the link does.
 */
bool c_build_link_executable(struct builder *builder, const struct c_build *build,
                             struct link_result *result);

/* Fails if the compiler removed the work of bc_body. `image` is the linked ELF file of `build`. */
bool c_build_reject_eliminated_work(struct builder *builder, const struct c_build *build,
                                    struct bytes image);

/* Returns true if `object`, the relocatable link of `source`, needs a C library or its start-up. */
bool c_build_needs_library(struct compiler *compiler, const struct source *source,
                           const struct object *object);
