doppio_tablegen(doppio-codegen-generated Passes.td Passes.h.inc "-gen-pass-decls -name Codegen")

add_library(doppio-codegen STATIC
  Backend.cpp Lowering.cpp cpu/DepthwiseKernel.cpp cpu/EmitCpuCode.cpp cpu/KernelEmitter.cpp
  cpu/Laps.cpp cpu/LoopKernel.cpp cpu/PieceKernels.cpp cpu/ProductTiles.cpp cpu/Slabs.cpp
  cpu/Target.cpp cpu/TileKernels.cpp cpu/TransposeKernel.cpp cpu/WholeSums.cpp cuda/Block.cpp
  cuda/DeviceCode.cpp cuda/EmitCudaCode.cpp cuda/KernelEmitter.cpp cuda/LoopKernel.cpp
  cuda/OrderKernels.cpp cuda/PieceKernels.cpp cuda/ProductKernel.cpp cuda/Ptx.cpp
  cuda/ReductionKernel.cpp cuda/TransposeKernel.cpp element/Arithmetic.cpp
  element/ElementEmitter.cpp element/LinearMap.cpp element/MathFunctions.cpp element/Memory.cpp
  element/Nest.cpp element/NestSizes.cpp element/Product.cpp element/Reductions.cpp
  element/Vectorization.cpp host/CallEmitter.cpp host/ControlEmitter.cpp host/Functions.cpp
  host/KernelCache.cpp host/ModuleEmitter.cpp host/Places.cpp host/PlanEmitter.cpp
  host/RunEmitter.cpp host/Sequence.cpp library/Description.cpp library/DescriptionReader.cpp
  library/Descriptors.cpp library/LibraryWriter.cpp library/Link.cpp library/MachineCode.cpp
  library/Manifest.cpp library/ScratchFile.cpp library/WeightPool.cpp library/WeightsSection.cpp)
add_dependencies(doppio-codegen doppio-codegen-generated)
target_link_libraries(doppio-codegen PUBLIC doppio-ir PRIVATE doppio-runtime-files lldELF lldCommon)
target_precompile_headers(doppio-codegen PRIVATE Precompiled.h)
