/* A target that stays open, and so calibrates and boots once for any number of plans. */
#pragma once

#include "host/target/guest.h"

/* Each kind of target embeds this as the first member of its own state. */
struct target_session {
    /*
     * Measures `plan` and writes its records to `sink`. Returns EXIT_USAGE if the target rejected
     * it, EXIT_FAILED if it did not finish, and otherwise EXIT_MEASURED, even if results failed.
     */
    int (*run_plan)(struct target_session *session, const struct plan *plan, struct sink *sink,
                    struct error *error);
    /* Ends the processes and connections of `session`, and frees it. */
    void (*close)(struct target_session *session);
    /* Set when the target loses its memory. The next plan starts it again. */
    bool was_reset;
};

/*
 * Sets `*session` to one with the target of the job of `defaults`, which must outlive it. The
 * target starts with the first plan. Returns an exit status.
 */
int target_open_session(const struct plan *defaults, struct target_session **session,
                        struct error *error);

/* Returns a session with a worker process on this machine. */
struct target_session *host_open_session(void);

/* Returns a session that boots a copy of `guest` for `defaults`. It takes over `arena`. */
struct target_session *guest_open_session(const struct guest *guest, struct arena arena,
                                          const struct plan *defaults);

/* Returns a session with the live machine that `parse` reads from `detail`, or null on failure. */
struct target_session *live_open_session(transport_parse_fn *parse, const char *detail,
                                         struct error *error);
