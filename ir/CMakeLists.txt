doppio_tablegen(doppio-ir-generated Ops.td
  Dialect.h.inc -gen-dialect-decls Dialect.cpp.inc -gen-dialect-defs
  Enums.h.inc -gen-enum-decls Enums.cpp.inc -gen-enum-defs
  Attributes.h.inc -gen-attrdef-decls Attributes.cpp.inc -gen-attrdef-defs
  Ops.h.inc -gen-op-decls Ops.cpp.inc -gen-op-defs)
doppio_tablegen(doppio-ir-interfaces Interfaces.td
  Interfaces.h.inc -gen-op-interface-decls Interfaces.cpp.inc -gen-op-interface-defs)

add_library(doppio-ir STATIC
  Allowance.cpp Array.cpp Attributes.cpp Carry.cpp Combine.cpp Dialect.cpp Element.cpp Flops.cpp Gpu.cpp
  IndexMap.cpp Limits.cpp Locations.cpp Margins.cpp Size.cpp SizeAtoms.cpp SizeSyntax.cpp Storage.cpp
  Suggestion.cpp Symbols.cpp Tiling.cpp Types.cpp Verification.cpp builder/Builder.cpp
  builder/Call.cpp builder/Contraction.cpp builder/Control.cpp builder/Elementwise.cpp
  builder/Indexing.cpp builder/Movement.cpp builder/Reduction.cpp builder/Settings.cpp
  builder/SizeTracer.cpp builder/Training.cpp evaluator/Bindings.cpp evaluator/Contraction.cpp
  evaluator/Elementwise.cpp evaluator/Evaluator.cpp evaluator/Interpreter.cpp evaluator/Movement.cpp
  evaluator/Reduction.cpp evaluator/Rules.cpp evaluator/Steps.cpp evaluator/Tiles.cpp ops/Constants.cpp
  ops/Contraction.cpp ops/Control.cpp ops/Elementwise.cpp ops/Movement.cpp ops/Reduction.cpp
  ops/Structure.cpp ops/Tiles.cpp ops/Training.cpp)
add_dependencies(doppio-ir doppio-ir-generated doppio-ir-interfaces)
target_link_libraries(doppio-ir PUBLIC doppio-mlir)
target_precompile_headers(doppio-ir PRIVATE Precompiled.h)
