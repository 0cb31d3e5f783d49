// Both readers of safetensors files: the library's, for checkpoints, and the compiler's, for
// --weights. Both are given the model of state.c.

#include "frontend/EntryBuilder.h"
#include "frontend/Weights.h"
#include "ir/Error.h"
#include "mlir/IR/Verifier.h"
#include "runtime/include/doppio.hpp"
#include "test/fuzz/Target.h"
#include "llvm/Support/Endian.h"

namespace doppio::fuzz {

/// The sizes and the bytes of every tensor.
static std::vector<std::pair<Ints, std::string>> stateOf(const Model &model, Instance &instance) {
  doppio_model_info info;
  model.call(doppio_describe_model, &info);
  std::vector<std::pair<Ints, std::string>> all(info.num_state);
  for (auto [index, state] : llvm::enumerate(all)) {
    auto &[sizes, bytes] = state;
    doppio_tensor_info type;
    model.call(doppio_describe_state, index, &type);
    sizes.resize(type.rank);
    instance.call(doppio_get_state_sizes, type.name, type.rank, sizes.data());
    if (!llvm::is_contained(sizes, 0))
      bytes.resize(llvm::product_of(sizes) * type.dtype.bits / 8);
    doppio_tensor tensor{bytes.data(), {DOPPIO_DEVICE_CPU, 0}, type.rank, type.dtype, sizes.data()};
    instance.call(doppio_read_state, type.name, &tensor);
  }
  return all;
}

static Refusal loadInLibrary(const std::string &path) {
  Model model(doppio_get_model());
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = 1;
  Instance instance(model, options);
  auto before = stateOf(model, instance);
  doppio_error error;
  bool loaded = doppio_load_checkpoint(instance.get(), path.c_str(), &error) == DOPPIO_OK;
  expect(stateOf(model, instance) == before || loaded, "a load that failed has changed the state");
  return loaded ? Refusal() : refuse(error.message);
}

static mlir::OwningOpRef<mlir::ModuleOp> makeModule() {
  // Never destroyed, since libMLIR's own statics may go first.
  static auto &context = *new mlir::MLIRContext(mlir::MLIRContext::Threading::DISABLED);
  frontend::EntryBuilder entry(context);
  entry.addResult("flags", entry.addState("flags", {Element::Bool, {3}}));
  entry.addResult("w", entry.builder().weight("w\xff", {Element::F32, {2, 3}}));
  entry.addResult("empty", entry.builder().weight("empty", {Element::F16, {0, 4}}));
  entry.addResult("step", entry.addState("step", {Element::I64, {}}));
  entry.addInput("cache", {Element::U8, Shape(3, Size::symbol("n"))});
  return entry.finish();
}

static Refusal loadInCompiler(const std::string &path) {
  static const mlir::ModuleOp original = makeModule().release();
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp(original).clone();
  try {
    frontend::GivenWeights(path).applyTo(*module);
  } catch (const ModelError &error) {
    return refuse(error.what());
  }
  expect(succeeded(verify(*module)), "the module is not valid with these weights");
  return std::nullopt;
}

/// A mutant's header seldom keeps its length. So where the file gives that as 0, the header ends at
/// the last `}}`.
static std::string withLength(std::string file) {
  constexpr size_t kStart = sizeof(uint64_t);
  size_t end = file.rfind("}}");
  if (file.starts_with(std::string(kStart, '\0')) && end != std::string::npos)
    llvm::support::endian::write64le(file.data(), end + 2 - kStart);
  return file;
}

Refusal read(std::string_view input) {
  std::string path = writeFile("checkpoint", withLength(std::string(input)));
  Refusal byLibrary = loadInLibrary(path), byCompiler = loadInCompiler(path);
  return byLibrary ? byLibrary : byCompiler;
}

} // namespace doppio::fuzz
