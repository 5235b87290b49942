/* qsort() for images. It is a heapsort, because a critical section may not allocate memory. */
#include "lib/libc.h"

struct heap {
    uint8_t *items;
    size_t item_size;
    int (*compare)(const void *, const void *);
};

static bool is_less(const struct heap *heap, size_t a, size_t b)
{
    return heap->compare(heap->items + a * heap->item_size, heap->items + b * heap->item_size) < 0;
}

static void swap_items(const struct heap *heap, size_t a, size_t b)
{
    uint8_t *x = heap->items + a * heap->item_size, *y = heap->items + b * heap->item_size;
    for (size_t i = 0; i < heap->item_size; i++) {
        uint8_t byte = x[i];
        x[i] = y[i];
        y[i] = byte;
    }
}

static void sift_down(const struct heap *heap, size_t parent, size_t count)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && is_less(heap, child, child + 1))
            child++;
        if (!is_less(heap, parent, child))
            return;
        swap_items(heap, parent, child);
    }
}

void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    struct heap heap = {.items = items, .item_size = size, .compare = compare};
    for (size_t i = count / 2; i-- > 0;)
        sift_down(&heap, i, count);
    while (count-- > 1) {
        swap_items(&heap, 0, count);
        sift_down(&heap, 0, count);
    }
}
