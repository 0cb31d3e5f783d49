#include "test/fuzz/Request.h"

#include "frontend/Refusals.h"
#include "frontend/Summary.h"
#include "ir/Allowance.h"
#include "ir/Error.h"

namespace doppio::fuzz {

static std::string declarationOf(const proto::Input &input) {
  constexpr unsigned kElements = static_cast<unsigned>(Element::F64) + 1;
  TensorSpec spec{static_cast<Element>(input.element() % kElements), {}};
  for (int64_t size : input.size())
    spec.shape.push_back(size < 0 ? Size::symbol("n" + std::to_string(~size)) : size);
  return input.name() + ":" + spec.str();
}

/// Making a context takes longer than most imports, but it never frees a type or a constant.
static mlir::MLIRContext &sharedContext() {
  constexpr int kMaxUses = 64;
  static int uses = 0;
  // Never destroyed, since libMLIR's own statics may go first.
  static auto &context = *new std::optional<mlir::MLIRContext>;
  if (uses++ % kMaxUses == 0)
    context.emplace(mlir::MLIRContext::Threading::DISABLED);
  Allowance *allowance = &Allowance::of(&*context);
  std::destroy_at(allowance);
  std::construct_at(allowance);
  return *context;
}

Refusal importFiles(const proto::Request &request, std::string model,
                    const std::optional<std::string> &init) {
  for (const proto::Damage &damage : request.damage())
    model.replace(damage.offset() % (model.size() + 1), damage.removed(), damage.inserted());
  frontend::ImportOptions options{
      .model = writeFile("model", model),
      .init = init ? writeFile("init", *init) : "",
      .outputs = {request.output().begin(), request.output().end()},
      .workspace = static_cast<frontend::Workspace>(request.workspace() % 3),
      .objectives = {request.objective().begin(), request.objective().end()},
      .variables = {request.variable().begin(), request.variable().end()}};
  if (request.objective_size() > 0)
    options.trains = [](mlir::Value) { return true; };
  for (const proto::Input &input : request.input())
    options.inputs.push_back(declarationOf(input));
  try {
    if (request.inspects()) {
      frontend::summarizeModel(options);
      frontend::findRefusals(options);
    }
    frontend::importModel(sharedContext(), options);
    return std::nullopt;
  } catch (const ModelError &error) {
    return refuse(error.what());
  }
}

} // namespace doppio::fuzz
