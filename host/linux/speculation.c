#include "host/linux/speculation.h"

#include "host/linux/platform.h"
#include "lib/libc.h"

#include <errno.h>
#include <sys/prctl.h>

#define SPECTRE_V2_FILE "/sys/devices/system/cpu/vulnerabilities/spectre_v2"

struct control_state {
    bool is_known, is_on;
    const char *fixed_reason; /* why this process cannot change it, or null */
};

static unsigned long get_prctl_feature(enum speculation_control control)
{
    return control == SPECULATION_SSBD ? PR_SPEC_STORE_BYPASS : PR_SPEC_INDIRECT_BRANCH;
}

/* Linux names the state of the speculation, which is the opposite of the control's. */
static struct control_state read_prctl(enum speculation_control control)
{
    int flags = prctl(PR_GET_SPECULATION_CTRL, get_prctl_feature(control), 0UL, 0UL, 0UL);
    if (flags <= 0)
        return (struct control_state){.fixed_reason = "Linux has no control for it on this CPU"};
    struct control_state state = {true, .is_on = !((unsigned)flags & PR_SPEC_ENABLE)};
    if ((unsigned)flags & PR_SPEC_FORCE_DISABLE)
        state.fixed_reason = "a parent process or a seccomp filter has forced it on";
    else if (!((unsigned)flags & PR_SPEC_PRCTL))
        state.fixed_reason = "the CPU or Linux's boot options fix it for every process";
    return state;
}

/* The prctl also controls IBPB, so it can succeed although Linux never sets STIBP. */
static struct control_state read_stibp(void)
{
    char line[512];
    linux_read_line(line, sizeof(line), SPECTRE_V2_FILE);
    if (strstr(line, "STIBP: conditional"))
        return read_prctl(SPECULATION_STIBP);
    bool is_on = strstr(line, "STIBP: forced") || strstr(line, "STIBP: always-on");
    return (struct control_state){is_on || strstr(line, "STIBP: disabled"), is_on,
                                  "Linux sets it for one process only if " SPECTRE_V2_FILE
                                  " has 'STIBP: conditional'"};
}

static struct control_state read_control(enum speculation_control control)
{
    if (control == SPECULATION_PSFD)
        return (struct control_state){.fixed_reason = "Linux has no control for it"};
    return control == SPECULATION_STIBP ? read_stibp() : read_prctl(control);
}

static bool write_control(enum speculation_control control, bool is_on)
{
    return prctl(PR_SET_SPECULATION_CTRL, get_prctl_feature(control),
                 is_on ? PR_SPEC_DISABLE : PR_SPEC_ENABLE, 0UL, 0UL) == 0;
}

static bool set_control(enum speculation_control control, bool is_on, struct error *error)
{
    struct control_state state = read_control(control);
    if (state.is_known && state.is_on == is_on)
        return true;
    if (state.fixed_reason)
        return fail(error, "%s; boot an image instead", state.fixed_reason);
    if (!write_control(control, is_on))
        return fail(error, "prctl() failed: %s", strerror(errno));
    return read_control(control).is_on == is_on ||
           fail(error, "Linux accepted the setting, but does not report it");
}

struct switch_list linux_get_speculation(void)
{
    struct switch_list list = {};
    for (enum speculation_control control = 0; control < SPECULATION_COUNT; control++) {
        struct control_state state = read_control(control);
        if (state.is_known)
            *(state.is_on ? &list.on : &list.off) |= 1U << control;
    }
    list.required = list.on | list.off;
    return list;
}

bool linux_set_speculation(const struct switch_list *request, struct error *error)
{
    for (enum speculation_control control = 0; control < SPECULATION_COUNT; control++) {
        bool is_on = request->on & BIT(control);
        if (request->required & BIT(control) && !set_control(control, is_on, error))
            return fail_in(error, "--speculation %s=%s", speculation_names[control],
                           is_on ? "on" : "off");
    }
    return true;
}

void linux_describe_speculation(struct text *out)
{
    struct switch_list list = linux_get_speculation();
    for (enum speculation_control control = 0; control < SPECULATION_COUNT; control++)
        if (list.required & BIT(control))
            speculation_write_state(control, list.on & BIT(control), out);
}
