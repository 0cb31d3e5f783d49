// A product whose tiles each take their whole sum, and read their operands in place. A task is a
// block of tiles that share a panel, and the next task has the same rows, which are then in the
// cache.

#include "codegen/cpu/ProductTiles.h"

using namespace mlir;

namespace doppio::codegen {
namespace {

class WholeSums {
public:
  explicit WholeSums(ProductTiles &tiles);
  void emit(const Size &elements);

private:
  void emitTask(Task &task);
  Values multiply(Task &task, const TileRows &rows, const Size &number);
  void prepareToFinish(Task &task, const TileRows &rows);
  void finishInRegisters(Task &task, const TileRows &rows, ValueRange sums);
  void finishInLoops(Task &task, const TileRows &rows, ValueRange sums);

  /// Among the axes of the tasks. The groups of a convolution share their pixels' lines and pages,
  /// so all of them take a block before any takes the next.
  size_t blockAxis() const { return product.interleavesBatch ? 0 : product.batch.size(); }

  ProductTiles &tiles;
  const Product &product;
  RowBlocks blocks;
  bool streamsPanels;
  /// Of the task that is being written.
  Size block, panel, blockTiles, fetchStep;
};

} // namespace

WholeSums::WholeSums(ProductTiles &tiles) : tiles(tiles), product(tiles.product) {
  auto bytes = static_cast<double>(bytesOf(tiles.element));
  auto cache = static_cast<double>(tiles.emitter.cpu().getCacheBytes());
  double panelBytes = (tiles.depth * tiles.panelCount * product.width).estimate() * bytes;
  bool rereadsPanels = panelBytes <= cache / 4;
  double rowBytes =
      (product.rowFootprint + (rereadsPanels ? product.columns : 0)).estimate() * bytes;
  double room = cache * (rereadsPanels ? 0.25 : 0.4);
  double fitting = room / (std::max(rowBytes, 1.0) * static_cast<double>(tiles.tileRows));
  blocks = tiles.blocksOf(static_cast<int64_t>(std::clamp(fitting, 12.0, 48.0)));
  streamsPanels = panelBytes * doppio::product(product.batch).estimate() > cache / 4;
}

/// `number` is that of the tile in its block.
Values WholeSums::multiply(Task &task, const TileRows &rows, const Size &number) {
  TileOperands operands{.panel = tiles.panelAt(task, panel), .loops = tiles.sumLoops()};
  for (int64_t r = 0; r < rows.capacity; ++r)
    operands.rows.push_back(tiles.lhsRow(task, rows.first + rows.at(r)));
  // At sizes of the call's choosing, the last rows may be the only ones.
  bool mayBeAlone = boundsOf(tiles.rowCount).low <= rows.capacity &&
                    (tiles.rowCount.isStatic() || rows.capacity < tiles.tileRows);
  if (streamsPanels && mayBeAlone)
    operands.inStreams = true;
  else if (streamsPanels)
    operands.prefetch = {tiles.depth * (product.width + number * fetchStep), fetchStep};
  return tiles.multiply(task.nest, operands);
}

/// A short sum gives no time to fetch, and the hardware follows its quick succession of tiles.
void WholeSums::prepareToFinish(Task &task, const TileRows &rows) {
  constexpr double kShortSum = 48;
  if (tiles.depth.estimate() < kShortSum)
    return;
  for (int64_t r = 0; r < rows.capacity; ++r)
    for (int64_t i = 0; i < product.width; i += kLineBytes / bytesOf(tiles.element))
      tiles.emitter.prepareToFinish(task, product.result,
                                    product.resultIndex(tiles.batch,
                                                        delinearize(rows.first + r, product.rows),
                                                        panel * product.width + i));
}

void WholeSums::finishInRegisters(Task &task, const TileRows &rows, ValueRange sums) {
  task.nest.withLanes(tiles.lanes, tiles.lanes, [&](const Size &lane) {
    for (auto [number, sum] : llvm::enumerate(sums)) {
      auto position = static_cast<int64_t>(number);
      tiles.finishVector(task, rows.first + position / tiles.vectors,
                         panel * product.width + position % tiles.vectors * tiles.lanes + lane,
                         sum);
    }
  });
}

/// Puts the sums on the stack, so that the epilogue is emitted once, and can stop at any edge.
void WholeSums::finishInLoops(Task &task, const TileRows &rows, ValueRange sums) {
  Nest &nest = task.nest;
  Buffer tile{nest.allocate(rows.capacity * product.width * bytesOf(tiles.wide)), tiles.wide};
  nest.withLanes(tiles.lanes, tiles.lanes, [&](const Size &lane) {
    for (auto [number, sum] : llvm::enumerate(sums))
      store(nest, tile, static_cast<int64_t>(number) * tiles.lanes + lane, sum);
  });
  tiles.finishRows(task, rows.first, rows.count, panel, 1, tile, product.width);
}

void WholeSums::emitTask(Task &task) {
  Nest &nest = task.nest;
  tiles.batch = task.index;
  panel = tiles.batch.pop_back_val();
  block = tiles.batch[blockAxis()];
  tiles.batch.erase(tiles.batch.begin() + blockAxis());
  blockTiles = nest.simplify(blocks.tiles);
  fetchStep = nest.simplify(blocks.fetchStep);

  auto wholeTile = [&](const Size &tile) {
    TileRows rows{tile * tiles.tileRows, tiles.tileRows, tiles.tileRows};
    prepareToFinish(task, rows);
    Values sums = multiply(task, rows, tile - block * blockTiles);
    auto inRegisters = [&] { finishInRegisters(task, rows, sums); };
    auto inLoops = [&] { finishInLoops(task, rows, sums); };
    Size wholePanels = floorDiv(product.columns, product.width);
    if (!tiles.emitter.hasSmallEpilogue() || wholePanels == 0)
      inLoops();
    else if (wholePanels == tiles.panelCount)
      inRegisters();
    else
      nest.branch(nest.compare(Predicate::Lt, panel, wholePanels), inRegisters, inLoops);
  };
  if (tiles.wholeTiles != 0) {
    Value begin = nest.evaluate(block * blockTiles);
    nest.loop(begin, nest.evaluate(min((block + 1) * blockTiles, tiles.wholeTiles)),
              tiles.wholeTiles, wholeTile);
  }
  if (mod(tiles.rowCount, tiles.tileRows) != 0)
    nest.branch(nest.compare(Predicate::Eq, block, blocks.count - 1), [&] {
      tiles.withLastRows(nest, [&](const TileRows &rows) {
        finishInLoops(task, rows, multiply(task, rows, blockTiles));
      });
    });
}

void WholeSums::emit(const Size &elements) {
  // However few the rows, the second cache gives only about 32 bytes of the panel a cycle.
  Size rows = max(min(tiles.rowCount, blocks.tiles * tiles.tileRows),
                  tiles.emitter.cpu().getVectorBytes() / 16);
  Shape tasks = joined(product.batch, tiles.panelCount, {});
  tasks.insert(tasks.begin() + blockAxis(), blocks.count);
  tiles.emitter.addLaunch(tasks, elements, floorDiv(rows * (tiles.depth + 4) * tiles.vectors, 2),
                          [&](Task &task) { emitTask(task); });
}

void emitWholeSums(ProductTiles &tiles, const Size &elements) { WholeSums(tiles).emit(elements); }

} // namespace doppio::codegen
