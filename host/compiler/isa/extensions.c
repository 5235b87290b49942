#include "host/compiler/isa/extensions.h"

#include "host/compiler/isa/isa.h"
#include "host/os/scoped.h"

void isa_append_features(const struct isa *isa, const struct fragment *fragment, size_t base,
                         struct text *map)
{
    const char *previous = "";
    for (size_t offset = 0, size; offset < fragment->size; offset += size) {
        const char *features = nullptr;
        size =
            isa_get_marker(isa, fragment, offset)
                ? MARKER_SIZE
                : isa->find_features(fragment->bytes + offset, fragment->size - offset, &features);
        if (!features || strcmp(features, previous) == 0)
            continue;
        text_printf(map, "%s%zu:%s", map->length ? " " : "", base + offset, features);
        previous = features;
    }
}

void isa_map_features(struct arena *arena, const struct isa *isa, struct fragment *fragment)
{
    SCOPED_TEXT map = {};
    isa_append_features(isa, fragment, 0, &map);
    fragment->feature_map = map.length ? arena_copy(arena, map.data, map.length) : nullptr;
}
