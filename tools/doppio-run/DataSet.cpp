#include "tools/doppio-run/DataSet.h"

#include "tools/doppio-run/Inputs.h"
#include "tools/doppio-run/Instance.h"
#include "tools/doppio-run/Options.h"

#include <cstring>
#include <string_view>
#include <strings.h>

using namespace doppio::io;
using namespace doppio::npz;

namespace doppio::run {
namespace {

constexpr int64_t defaultBatchSize = 32;

struct Axis {
  size_t input, axis;
};

std::optional<size_t> axisNamed(const doppio_tensor_info &input, std::string_view name) {
  for (int32_t axis = 0; axis < input.rank; ++axis)
    if (input.sizes[axis] < 0 && input.size_names[axis] == name)
      return axis;
  return std::nullopt;
}

/// Exporters also write `batch_size` and `Batch`.
std::optional<size_t> batchAxis(const doppio_tensor_info &input) {
  for (int32_t axis = 0; axis < input.rank; ++axis)
    if (input.sizes[axis] < 0 && strncasecmp(input.size_names[axis], "batch", 5) == 0)
      return axis;
  return std::nullopt;
}

/// One axis that surely counts the samples. The labels are a better guide than the first input,
/// which may have time as its first axis.
Axis findLeadingAxis(const Entry &entry) {
  std::optional<size_t> leader;
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    const doppio_tensor_info &input = entry.inputs[i];
    if (std::optional<size_t> axis = batchAxis(input))
      return {i, *axis};
    std::string_view name = input.name;
    if (input.rank > 0 && (!leader || name == "labels" || name == "targets"))
      leader = i;
  }
  if (!leader)
    throw UsageError("entry '", entry.name,
                     "' has no input to cut into batches; call it several times with --repeat");
  return {*leader, 0};
}

std::optional<size_t> findSampleAxis(const doppio_tensor_info &input, const ArrayType &given,
                                     const doppio_tensor_info &leader, size_t leadingAxis,
                                     int64_t samples) {
  int64_t fixedBatch = leader.sizes[leadingAxis];
  if (fixedBatch < 0)
    if (std::optional<size_t> axis = axisNamed(input, leader.size_names[leadingAxis]))
      return axis;
  if (input.rank == 0)
    return std::nullopt;
  // Exporters often give each input's batch a name of its own.
  if (input.sizes[0] < 0 ? given.sizes[0] == samples : input.sizes[0] == fixedBatch)
    return 0;
  for (int32_t axis = 1; axis < input.rank; ++axis)
    if (fixedBatch >= 0 && input.sizes[axis] == fixedBatch && given.sizes[axis] == samples)
      return axis;
  return std::nullopt;
}

int64_t chooseBatchSize(int64_t fixed, std::optional<int64_t> wanted) {
  if (fixed < 0)
    return wanted.value_or(defaultBatchSize);
  if (fixed == 0 || wanted.value_or(fixed) != fixed)
    throw UsageError("the library takes only batches of ", fixed,
                     "; for others, compile it with a word as that size, as in --input "
                     "'x:f32[batch,784]'");
  return fixed;
}

} // namespace

DataSet::DataSet(const Entry &entry, std::vector<Array> arrays, std::optional<int64_t> batchSize) {
  for (size_t i = 0; i < arrays.size(); ++i)
    if (std::ssize(arrays[i].type().sizes) != entry.inputs[i].rank)
      throw Error("array '", entry.inputs[i].name, "' is ", arrays[i].type(),
                  ", but must have rank ", entry.inputs[i].rank, listInputs(entry));

  Axis leading = findLeadingAxis(entry);
  const doppio_tensor_info &leader = entry.inputs[leading.input];
  samples = arrays[leading.input].type().sizes[leading.axis];
  samplesPerBatch = chooseBatchSize(leader.sizes[leading.axis], batchSize);
  if (samples < samplesPerBatch)
    throw Error("there are ", samples, " samples, but one batch takes ", samplesPerBatch);

  for (size_t i = 0; i < arrays.size(); ++i) {
    const ArrayType &type = arrays[i].type();
    auto axis = findSampleAxis(entry.inputs[i], type, leader, leading.axis, samples);
    if (axis && type.sizes[*axis] != samples)
      throw Error("array '", entry.inputs[i].name, "' has ", type.sizes[*axis],
                  " samples, but array '", leader.name, "' has ", samples);
    addInput(std::move(arrays[i]), axis);
  }
  tensors = asTensors(inputs);
}

void DataSet::addInput(Array array, std::optional<size_t> axis) {
  if (!axis) {
    inputs.push_back(std::move(array));
    return;
  }
  ArrayType type = array.type();
  auto at = type.sizes.begin() + *axis;
  size_t outerCount = ArrayType{type.element, {type.sizes.begin(), at}}.count();
  size_t innerBytes = ArrayType{type.element, {at + 1, type.sizes.end()}}.bytes();
  *at = samplesPerBatch;
  sources.push_back({inputs.size(), std::move(array), innerBytes ? outerCount : 0, innerBytes});
  inputs.emplace_back(std::move(type));
}

std::span<const doppio_tensor> DataSet::batch(std::span<const int64_t> indices) {
  for (Source &source : sources) {
    char *to = inputs[source.input].data();
    for (size_t outer = 0; outer < source.outerCount; ++outer) {
      const char *from = source.array.data() + outer * samples * source.innerBytes;
      for (int64_t index : indices) {
        std::memcpy(to, from + index * source.innerBytes, source.innerBytes);
        to += source.innerBytes;
      }
    }
  }
  return tensors;
}

} // namespace doppio::run
