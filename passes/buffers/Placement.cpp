#include "passes/buffers/Placement.h"

#include "ir/Storage.h"
#include "llvm/ADT/AddressRanges.h"

#include <map>
#include <set>

using namespace mlir;

namespace doppio {
namespace {

/// Numbered places, each let until its tenant's last position.
class Leases {
public:
  void let(size_t place, const Tenant &tenant) { ends.emplace(tenant.last, place); }
  /// Tells of the places that have become free by the time of `tenant`.
  void expire(const Tenant &tenant, function_ref<void(size_t)> free) {
    for (; !ends.empty() && ends.begin()->first < tenant.first; ends.erase(ends.begin()))
      free(ends.begin()->second);
  }

private:
  std::multimap<int64_t, size_t> ends;
};

/// Which bytes are taken when: a segment tree over moments. Neighbouring ranges of bytes merge, so
/// a search passes a whole stack of saved values in one step.
class Occupancy {
public:
  explicit Occupancy(size_t moments) : leaves(llvm::PowerOf2Ceil(moments)), nodes(2 * leaves) {}

  /// Takes the lowest `bytes` that are free in all moments of [begin, end).
  uint64_t take(size_t begin, size_t end, uint64_t bytes);

private:
  struct Node {
    /// What is taken in all of the node's moments, and what in any; less what its ancestors have
    /// for all of theirs.
    llvm::AddressRanges throughout, sometime;
  };

  size_t leaves;
  std::vector<Node> nodes;
};

/// Tenants whose sizes cannot be compared take turns in bays, each as large as its largest.
struct Bay {
  SmallVector<Tenant *> tenants;
  SmallVector<Size> sizes;
};

/// The estimated size and the number of each bay that is free.
using FreeBays = std::set<std::pair<double, size_t>>;

} // namespace

void placeInSlots(ArrayRef<Tenant *> tenants) {
  Leases leases;
  std::set<size_t> free;
  size_t slots = 0;
  for (Tenant *tenant : tenants) {
    leases.expire(*tenant, [&](size_t slot) { free.insert(slot); });
    size_t slot = free.empty() ? slots++ : free.extract(free.begin()).value();
    tenant->offset = slotCode(static_cast<int64_t>(slot));
    leases.let(slot, *tenant);
  }
}

/// The lowest offset, from `offset` on, at which `bytes` meet none of `taken`.
static uint64_t firstGap(const llvm::AddressRanges &taken, uint64_t offset, uint64_t bytes) {
  const auto *range = llvm::partition_point(
      taken, [&](const llvm::AddressRange &other) { return other.end() <= offset; });
  for (; range != taken.end() && range->start() < offset + bytes; ++range)
    offset = range->end();
  return offset;
}

uint64_t Occupancy::take(size_t begin, size_t end, uint64_t bytes) {
  // The largest nodes that lie within the span, and those that it only meets.
  SmallVector<Node *, 32> within, met;
  auto visit = [&](auto &self, size_t node, size_t from, size_t to) -> void {
    if (to <= begin || end <= from)
      return;
    if (begin <= from && to <= end)
      return within.push_back(&nodes[node]);
    met.push_back(&nodes[node]);
    self(self, 2 * node, from, (from + to) / 2);
    self(self, 2 * node + 1, (from + to) / 2, to);
  };
  visit(visit, 1, 0, leaves);

  uint64_t offset = 0;
  for (std::optional<uint64_t> tried; tried != offset;) {
    tried = offset;
    for (Node *node : met)
      offset = firstGap(node->throughout, offset, bytes);
    for (Node *node : within)
      offset = firstGap(node->sometime, offset, bytes);
  }
  for (Node *node : within)
    node->throughout.insert({offset, offset + bytes});
  for (Node *node : llvm::concat<Node *>(within, met))
    node->sometime.insert({offset, offset + bytes});
  return offset;
}

/// The largest first, each at the lowest offset that is free for its lifetime. Returns the end.
static int64_t placeStatic(ArrayRef<Tenant *> tenants) {
  // Two tenants live together if one is born in the life of the other, so births are the moments.
  Occupancy occupancy(tenants.size());
  auto births = llvm::to_vector(llvm::seq(tenants.size()));
  llvm::stable_sort(births, [&](size_t a, size_t b) {
    return tenants[a]->bytes.value() > tenants[b]->bytes.value();
  });
  int64_t end = 0;
  for (size_t birth : births) {
    Tenant &tenant = *tenants[birth];
    size_t death =
        llvm::partition_point(tenants, [&](Tenant *other) { return other->first <= tenant.last; }) -
        tenants.begin();
    tenant.offset = static_cast<int64_t>(occupancy.take(birth, death, tenant.bytes.value()));
    end = std::max(end, (tenant.offset + tenant.bytes).value());
  }
  return end;
}

/// The bay whose size is nearest to `bytes`, as a ratio; of equals, the first.
static FreeBays::iterator bestFit(const FreeBays &free, double bytes) {
  auto larger = free.lower_bound({bytes, 0});
  if (larger == free.begin())
    return larger;
  auto smaller = free.lower_bound({std::prev(larger)->first, 0});
  auto rank = [&](FreeBays::iterator bay) {
    double scale = std::max(std::abs(bay->first) + std::abs(bytes), 1.0);
    return std::pair(std::abs(bay->first - bytes) / scale, bay->second);
  };
  return larger == free.end() || rank(smaller) < rank(larger) ? smaller : larger;
}

static Size placeDynamic(ArrayRef<Tenant *> tenants, Size end) {
  std::vector<Bay> bays;
  Leases leases;
  FreeBays free;
  for (Tenant *tenant : tenants) {
    leases.expire(*tenant, [&](size_t number) {
      free.emplace(bays[number].sizes.back().estimate(), number);
    });
    size_t number = free.empty()
                        ? bays.size()
                        : free.extract(bestFit(free, tenant->bytes.estimate())).value().second;
    Bay &bay = number == bays.size() ? bays.emplace_back() : bays[number];
    bay.tenants.push_back(tenant);
    if (!llvm::is_contained(bay.sizes, tenant->bytes))
      bay.sizes.push_back(tenant->bytes);
    leases.let(number, *tenant);
  }
  for (const Bay &bay : bays) {
    for (Tenant *tenant : bay.tenants)
      tenant->offset = end;
    Size largest = bay.sizes.front();
    for (const Size &size : bay.sizes)
      largest = max(largest, size);
    end += largest;
  }
  return end;
}

Size placeInArena(ArrayRef<Tenant *> tenants) {
  SmallVector<Tenant *> fixed, dynamic;
  for (Tenant *tenant : tenants)
    (tenant->bytes.isStatic() ? fixed : dynamic).push_back(tenant);
  return placeDynamic(dynamic, placeStatic(fixed));
}

} // namespace doppio
