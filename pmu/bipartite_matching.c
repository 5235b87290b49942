#include "pmu/bipartite_matching.h"

#include "pmu/driver.h"

static struct matching_class *get_class(struct matching *matching, uint64_t allowed)
{
    for (size_t i = 0; i < matching->class_count; i++)
        if (matching->classes[i].allowed == allowed)
            return &matching->classes[i];
    matching->classes[matching->class_count] = (struct matching_class){.allowed = allowed};
    return &matching->classes[matching->class_count++];
}

/* Returns the member of `slots` with the lowest `usage`, and a preferred one among equals. */
static unsigned find_least_used_slot(const struct matching *matching, uint64_t slots,
                                     const unsigned *usage)
{
    unsigned best =
        get_lowest_bit(slots & matching->preferred ? slots & matching->preferred : slots);
    EACH_COUNTER (slot, slots)
        if (usage[slot] < usage[best])
            best = (unsigned)slot;
    return best;
}

/* Searches depth first for an augmenting path. `visited` holds the full slots already tried. */
static bool augment_path(struct matching *matching, struct matching_class *class, uint64_t *visited)
{
    uint64_t untried = class->allowed & ~*visited;
    uint64_t available = 0;
    EACH_COUNTER (slot, untried)
        if (matching->load[slot] < matching->capacity[slot])
            available |= BIT(slot);
    if (available) {
        unsigned slot = find_least_used_slot(matching, available, matching->load);
        matching->load[slot]++;
        class->item_counts[slot]++;
        return true;
    }
    *visited |= untried;
    EACH_COUNTER (slot, untried) {
        for (size_t i = 0; i < matching->class_count; i++) {
            struct matching_class *other = &matching->classes[i];
            if (other->item_counts[slot] && (other->allowed & ~*visited) &&
                augment_path(matching, other, visited)) {
                other->item_counts[slot]--;
                class->item_counts[slot]++;
                return true;
            }
        }
    }
    return false;
}

bool matching_add_item(struct matching *matching, uint64_t allowed)
{
    uint64_t visited = 0;
    return augment_path(matching, get_class(matching, allowed), &visited);
}

unsigned matching_assign_slot(struct matching *matching, uint64_t allowed)
{
    struct matching_class *class = get_class(matching, allowed);
    uint64_t occupied = 0;
    EACH_COUNTER (slot, allowed)
        if (class->item_counts[slot])
            occupied |= BIT(slot);
    unsigned slot = find_least_used_slot(matching, occupied, matching->assigned);
    class->item_counts[slot]--;
    matching->assigned[slot]++;
    return slot;
}
