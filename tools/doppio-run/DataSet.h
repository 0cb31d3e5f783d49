// Arrays of many samples, from which an entry's inputs are cut one batch at a time.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_DATASET_H
#define DOPPIO_TOOLS_DOPPIO_RUN_DATASET_H

#include "tools/doppio-run/Model.h"
#include "tools/npz/Array.h"

#include <optional>
#include <span>
#include <vector>

namespace doppio::run {

class DataSet {
public:
  /// `arrays` has one for each input. The default batch size is the entry's fixed one, or else 32.
  DataSet(const Entry &entry, std::vector<npz::Array> arrays, std::optional<int64_t> batchSize);

  int64_t numSamples() const { return samples; }
  int64_t batchSize() const { return samplesPerBatch; }

  /// The entry's inputs for these `batchSize` samples. They last until the next batch.
  std::span<const doppio_tensor> batch(std::span<const int64_t> indices);

private:
  /// An array that has an axis of samples. Any other is passed whole.
  struct Source {
    size_t input;
    npz::Array array;
    size_t outerCount, innerBytes; ///< Of the axes before, and after, that of the samples.
  };

  void addInput(npz::Array array, std::optional<size_t> axis);

  int64_t samples, samplesPerBatch;
  std::vector<Source> sources;
  std::vector<npz::Array> inputs;
  std::vector<doppio_tensor> tensors;
};

} // namespace doppio::run

#endif
