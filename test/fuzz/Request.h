// What the importers' targets share.

#ifndef DOPPIO_TEST_FUZZ_REQUEST_H
#define DOPPIO_TEST_FUZZ_REQUEST_H

#include "test/fuzz/Case.pb.h"
#include "test/fuzz/Target.h"

namespace doppio::fuzz {

/// Imports the files with these contents. The import verifies its module.
Refusal importFiles(const proto::Request &request, std::string model,
                    const std::optional<std::string> &init = std::nullopt);

/// Repeats or cuts `values` to `1 / perValue` of the product of `sizes`, if that is small.
template <typename Number>
void fitValues(google::protobuf::RepeatedField<Number> &values,
               const google::protobuf::RepeatedField<int64_t> &sizes, int perValue = 1) {
  constexpr double kMaxCount = 4096;
  double count = 1;
  for (int64_t size : sizes)
    count *= static_cast<double>(size);
  if (!(count >= 0 && count <= kMaxCount))
    return;
  int wanted = (static_cast<int>(count) + perValue - 1) / perValue, given = values.size();
  values.Resize(wanted, 1);
  for (int i = given; given > 0 && i < wanted; ++i)
    values[i] = values[i - given];
}

} // namespace doppio::fuzz

#endif
