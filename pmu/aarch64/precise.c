#include "pmu/overflow.h"

const struct precise_driver *pmu_plan_precise(struct precise_session *session)
{
    precise_reject(session, "on Arm this needs %s, for which there is no driver",
                   session->kind == PRECISE_BRANCHES ? "the Branch Record Buffer Extension"
                                                     : "the Statistical Profiling Extension");
    return nullptr;
}
