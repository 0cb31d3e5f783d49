/* An introsort of positions. Equal keys are ordered by position, so it is stable without needing
 * memory, and no two elements ever compare equal. */

#include "runtime/include/doppio.h"
#include "runtime/program.h"

#include <stdbool.h>

#define SIGN (UINT64_C(1) << 63)
#define INFINITY_BITS (UINT64_C(0x7ff) << 52)

enum { SHORT_RANGE = 12 };

typedef struct order {
  const uint64_t *keys;
  bool is_float;
  uint64_t flip; /* the bits to invert, so that comparing as unsigned gives the wanted order */
} order;

static uint64_t rank_of(const order *order, int64_t position) {
  uint64_t key = order->keys[position];
  if (order->is_float) {
    /* In two's complement, both zeros are one value; so are all NaNs here. */
    uint64_t magnitude = key & ~SIGN;
    key = magnitude > INFINITY_BITS ? INT64_MAX : key & SIGN ? -magnitude : magnitude;
  }
  return key ^ order->flip;
}

static bool precedes(const order *order, int64_t a, int64_t b) {
  uint64_t rank_a = rank_of(order, a), rank_b = rank_of(order, b);
  return rank_a != rank_b ? rank_a < rank_b : a < b;
}

static void swap(int64_t *a, int64_t *b) {
  int64_t first = *a;
  *a = *b;
  *b = first;
}

static void insertion_sort(const order *order, int64_t *items, int64_t count) {
  for (int64_t next = 1; next < count; ++next)
    for (int64_t i = next; i > 0 && precedes(order, items[i], items[i - 1]); --i)
      swap(&items[i], &items[i - 1]);
}

static void sift_down(const order *order, int64_t *heap, int64_t count, int64_t parent) {
  for (int64_t child = 2 * parent + 1; child < count; parent = child, child = 2 * child + 1) {
    child += child + 1 < count && precedes(order, heap[child], heap[child + 1]);
    if (precedes(order, heap[child], heap[parent]))
      return;
    swap(&heap[parent], &heap[child]);
  }
}

static void heap_sort(const order *order, int64_t *items, int64_t count) {
  for (int64_t parent = count / 2 - 1; parent >= 0; --parent)
    sift_down(order, items, count, parent);
  while (--count > 0) {
    swap(&items[0], &items[count]);
    sift_down(order, items, count, 0);
  }
}

/* Returns where the pivot ends up. The loop has no branch on the keys, which would be mispredicted
 * half of the time. */
static int64_t partition(const order *order, int64_t *items, int64_t count) {
  int64_t *middle = &items[count / 2], *last = &items[count - 1];
  swap(&middle[-1], &items[count / 4]);
  swap(&middle[1], last - count / 4);
  insertion_sort(order, middle - 1, 3);
  swap(middle, last);

  int64_t pivot = *last, below = 0;
  uint64_t pivot_rank = rank_of(order, pivot);
  for (int64_t *item = items; item < last; ++item) {
    uint64_t rank = rank_of(order, *item);
    bool is_below = (rank < pivot_rank) | ((rank == pivot_rank) & (*item < pivot));
    swap(item, &items[below]);
    below += is_below;
  }
  swap(last, &items[below]);
  return below;
}

static void sort(const order *order, int64_t *items, int64_t count, int depth_left) {
  if (count <= SHORT_RANGE) {
    insertion_sort(order, items, count);
  } else if (depth_left == 0) {
    heap_sort(order, items, count);
  } else {
    int64_t pivot = partition(order, items, count);
    sort(order, items, pivot, depth_left - 1);
    sort(order, items + pivot + 1, count - pivot - 1, depth_left - 1);
  }
}

void doppio_rt_argsort(const void *keys, int64_t type_code, int64_t count, int64_t descending,
                       int64_t *out_positions) {
  if (count <= 0)
    return;
  for (int64_t i = 0; i < count; ++i)
    out_positions[i] = i;
  bool is_float = type_code == DOPPIO_FLOAT;
  uint64_t flip = is_float || type_code == DOPPIO_INT ? SIGN : 0;
  order order = {keys, is_float, descending ? ~flip : flip};
  sort(&order, out_positions, count, 2 * (63 - __builtin_clzll((uint64_t)count)));
}
