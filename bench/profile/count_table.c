#include "bench/profile/count_table.h"

#include "lib/encode.h"
#include "lib/libc.h"

void count_table_init(struct count_table *table, struct arena *arena, size_t max_rows)
{
    *table = (struct count_table){.slot_count = 2 * max_rows + 1};
    table->rows = arena_alloc(arena, table->slot_count * sizeof(*table->rows));
}

struct count_row *count_table_find_row(struct count_table *table, uint64_t key)
{
    size_t slot = hash_add(HASH_START, &key, sizeof(key)) % table->slot_count;
    for (; table->rows[slot].count; slot = (slot + 1) % table->slot_count)
        if (table->rows[slot].key == key)
            return &table->rows[slot];
    if (table->row_count == table->slot_count / 2) {
        table->is_truncated = true;
        return nullptr;
    }
    table->row_count++;
    table->rows[slot].key = key;
    return &table->rows[slot];
}

static int compare_rows(const void *a, const void *b)
{
    const struct count_row *one = a, *other = b;
    if (one->count != other->count)
        return one->count < other->count ? 1 : -1;
    return (one->key > other->key) - (one->key < other->key);
}

void count_table_sort(struct count_table *table)
{
    for (size_t slot = 0, next = 0; slot < table->slot_count; slot++)
        if (table->rows[slot].count)
            table->rows[next++] = table->rows[slot];
    qsort(table->rows, table->row_count, sizeof(*table->rows), compare_rows);
}
