#include "codegen/element/Nest.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace doppio::codegen {

Type withLanesOf(Type scalar, Value like) {
  auto vector = dyn_cast<VectorType>(like.getType());
  return vector ? vector.clone(scalar) : scalar;
}

Nest::Nest(Block *block, Location location, std::function<Value(Nest &, StringRef)> loadSymbol)
    : builder(OpBuilder::atBlockEnd(block)), location(location), loadSymbol(std::move(loadSymbol)) {
  root.block = block;
}

Value Nest::allocate(int64_t bytes) {
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPointToStart(root.block);
  return create<LLVM::AllocaOp>(LLVM::LLVMPointerType::get(context()), builder.getI8Type(),
                                integer(bytes),
                                /*alignment=*/bytes % 32 == 0 && bytes > 128 ? 64 : 8);
}

static TypedAttr fill(Type type, TypedAttr scalar) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? cast<TypedAttr>(DenseElementsAttr::get(vector, scalar)) : scalar;
}

Value Nest::constant(Type type, double value) {
  Type scalar = getElementTypeOrSelf(type);
  if (!isa<FloatType>(scalar))
    return integer(type, static_cast<int64_t>(value));
  return create<arith::ConstantOp>(fill(type, builder.getFloatAttr(scalar, value)));
}

Value Nest::integer(Type type, int64_t value) {
  Type scalar = getElementTypeOrSelf(type);
  APInt bits = APInt(64, value).trunc(scalar.getIntOrFloatBitWidth());
  return create<arith::ConstantOp>(fill(type, builder.getIntegerAttr(scalar, bits)));
}

Value Nest::splat(Value value) {
  if (isVector(value))
    return value;
  return create<vector::BroadcastOp>(VectorType::get(lanes().width, value.getType()), value);
}

void Nest::unify(MutableArrayRef<Value> values) {
  const Value *vector = llvm::find_if(values, isVector);
  for (Value &value : values)
    if (vector != values.end() && !isVector(value))
      value = create<vector::BroadcastOp>(withLanesOf(value.getType(), *vector), value);
}

Size Nest::bind(Value value, const Size &extent) {
  variables.push_back({value, current->depth});
  return Size::index(variables.size() - 1, extent);
}

bool Nest::varies(ArrayRef<Size> index) const {
  bool found = false;
  for (const Size &size : index)
    size.forEachVariable([&](const Atom &atom) {
      found |= atom.kind == Atom::Index && isVector(variables[atom.id].value);
    });
  return found;
}

int Nest::depthOf(ArrayRef<Size> index) const {
  int depth = 0;
  for (const Size &size : index)
    size.forEachVariable([&](const Atom &atom) {
      if (atom.kind == Atom::Index)
        depth = std::max(depth, variables[atom.id].depth);
    });
  return depth;
}

void Nest::enter(Block *block, bool isGuard, function_ref<void()> body) {
  Scope scope{current, current->depth + 1, block ? block : current->block,
              isGuard, current->lanes,     current->hasDiverged};
  llvm::SaveAndRestore<Scope *> restoreScope(current, &scope);
  OpBuilder::InsertionGuard restorePoint(builder);
  if (block)
    builder.setInsertionPointToEnd(block);
  body();
}

Value Nest::hoist(Key key, bool leavesGuards, function_ref<Value()> emit) {
  for (Scope *scope = current; scope; scope = scope->parent)
    if (auto found = scope->known.find(key); found != scope->known.end())
      return found->second;

  Scope *target = current;
  for (int depth = depthOf(key.index); target->depth > depth && (leavesGuards || !target->isGuard);)
    target = target->parent;
  OpBuilder::InsertionGuard restorePoint(builder);
  if (target->block != current->block)
    builder.setInsertionPoint(target->block->findAncestorOpInBlock(*current->block->getParentOp()));
  llvm::SaveAndRestore restoreScope(current, target);
  Value value = emit();
  target->known.emplace(std::move(key), value);
  return value;
}

Value Nest::memoize(const void *key, ArrayRef<Size> index, function_ref<Value()> emit) {
  return hoist({key, Shape(index)}, /*leavesGuards=*/false, emit);
}

Values Nest::loop(Value begin, Value end, const Size &extent, ValueRange carried, LoopBody body) {
  return loop(begin, end, integer(1), extent, carried, body);
}

Values Nest::loop(Value begin, Value end, Value step, const Size &extent, ValueRange carried,
                  LoopBody body) {
  auto op = create<scf::ForOp>(begin, end, step, carried,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  enter(op.getBody(), /*isGuard=*/false, [&] {
    create<scf::YieldOp>(body(bind(op.getInductionVar(), extent), op.getRegionIterArgs()));
  });
  return op.getResults();
}

Values Nest::loop(const Size &extent, ValueRange carried, LoopBody body) {
  if (extent == 0)
    return carried;
  if (extent == 1)
    return body(0, carried);
  Value end = evaluate(extent);
  return loop(integer(0), end, extent, carried, body);
}

void Nest::loop(Value begin, Value end, const Size &extent, function_ref<void(const Size &)> body) {
  loop(begin, end, extent, {}, [&](const Size &i, ValueRange) {
    body(i);
    return Values();
  });
}

void Nest::loop(const Size &extent, function_ref<void(const Size &)> body) {
  loop(extent, {}, [&](const Size &i, ValueRange) {
    body(i);
    return Values();
  });
}

Values Nest::repeat(ValueRange carried, function_ref<Value(ValueRange)> condition,
                    function_ref<Values(ValueRange)> body) {
  auto nothing = [](OpBuilder &, Location, ValueRange) {};
  auto op = create<scf::WhileOp>(carried.getTypes(), carried, nothing, nothing);
  enter(op.getBeforeBody(), /*isGuard=*/true, [&] {
    create<scf::ConditionOp>(condition(op.getBeforeArguments()), op.getBeforeArguments());
  });
  enter(op.getAfterBody(), /*isGuard=*/true,
        [&] { create<scf::YieldOp>(body(op.getAfterArguments())); });
  return op.getResults();
}

void Nest::loops(ArrayRef<Size> extents, function_ref<void(ArrayRef<Size>)> body) {
  if (extents.empty())
    return body({});
  loops(extents.drop_back(), [&](ArrayRef<Size> outer) {
    loop(extents.back(), [&](const Size &i) {
      Shape index(outer);
      index.push_back(i);
      body(index);
    });
  });
}

Value Nest::choose(Value condition, Type type, function_ref<Value()> then,
                   function_ref<Value()> otherwise) {
  Value mask = lanes().mask, any = condition;
  if (isVector(condition)) {
    mask = mask ? create<arith::AndIOp>(mask, condition) : condition;
    any = create<vector::ReductionOp>(vector::CombiningKind::OR, mask);
  }
  auto typed = [&](Value value) { return isa<VectorType>(type) ? splat(value) : value; };
  Value other = isVector(condition) ? typed(otherwise()) : nullptr;
  auto op = create<scf::IfOp>(TypeRange(type), any, /*addThenBlock=*/true, /*addElseBlock=*/true);
  enter(op.thenBlock(), /*isGuard=*/true, [&] {
    current->lanes.mask = mask;
    Value value = typed(then());
    create<scf::YieldOp>(isVector(condition) ? create<arith::SelectOp>(condition, value, other)
                                             : value);
  });
  enter(op.elseBlock(), /*isGuard=*/true,
        [&] { create<scf::YieldOp>(other ? other : typed(otherwise())); });
  return op.getResult(0);
}

void Nest::branch(Value condition, function_ref<void()> then, function_ref<void()> otherwise) {
  auto op = create<scf::IfOp>(TypeRange(), condition, /*addThenBlock=*/true, bool(otherwise));
  for (auto [region, body] : llvm::zip(op->getRegions(), std::array{then, otherwise}))
    if (body)
      enter(&region.front(), /*isGuard=*/true, [&] {
        body();
        create<scf::YieldOp>();
      });
}

void Nest::withToken(function_ref<void(const Size &)> body) {
  enter(nullptr, /*isGuard=*/false, [&] { body(bind(integer(0), 1)); });
}

void Nest::guard(function_ref<void()> body) { enter(nullptr, /*isGuard=*/true, body); }

void Nest::withLanes(int64_t width, const Size &count, function_ref<void(const Size &)> body) {
  if (count.isStatic())
    width = count.value();
  enter(nullptr, /*isGuard=*/false, [&] {
    auto numbers = [&](Type type) -> Value {
      auto attributes = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) -> Attribute {
        return builder.getIntegerAttr(type, lane);
      });
      return create<arith::ConstantOp>(
          DenseElementsAttr::get(VectorType::get(width, type), attributes));
    };
    current->lanes = {width, bind(numbers(builder.getI64Type()), count.isStatic() ? count : width)};
    if (!count.isStatic()) {
      Value limit = create<arith::TruncIOp>(builder.getI32Type(), evaluate(count));
      current->lanes.mask = create<arith::CmpIOp>(arith::CmpIPredicate::slt,
                                                  numbers(builder.getI32Type()), splat(limit));
    }
    body(Size(lanes().variable));
  });
}

void Nest::vectorLoop(const Size &extent, int64_t width, function_ref<void(const Size &)> body) {
  vectorLoop(extent, width, width, body);
}

void Nest::vectorLoop(const Size &extent, int64_t width, int64_t narrow,
                      function_ref<void(const Size &)> body) {
  loop(floorDiv(extent, width), [&](const Size &i) {
    withLanes(width, width, [&](const Size &lane) { body(i * width + lane); });
  });
  vectorTail(extent, width, narrow, body);
}

void Nest::vectorTail(const Size &extent, int64_t width, int64_t narrow,
                      function_ref<void(const Size &)> body) {
  Size rest = mod(extent, width);
  if (!rest.isStatic() && narrow < width)
    return vectorLoop(rest, narrow, [&](const Size &i) { body(extent - rest + i); });
  auto tail = [&] {
    withLanes(width, rest, [&](const Size &lane) { body(extent - rest + lane); });
  };
  if (!rest.isStatic())
    branch(compare(Predicate::Gt, rest, 0), tail);
  else if (rest != 0)
    tail();
}

} // namespace doppio::codegen
