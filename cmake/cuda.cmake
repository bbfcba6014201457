# The CUDA library, which the core loads on first use. It has cudart inside, and links to no other
# NVIDIA library, so it loads without a driver.

file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS src/*.cu)

if(GRAPHRT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(GRAPHRT_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)  # Machine code for both, and PTX for later GPUs.
  endif()
  enable_language(CUDA)
  # CMake before 3.25.2 does not know nvcc's flag for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  add_library(graphrt_cuda MODULE ${cuda_sources})
  target_include_directories(graphrt_cuda PRIVATE src)
  target_link_libraries(graphrt_cuda PRIVATE graphrt)
  # As on the CPU, every fused multiply-add is explicit.
  target_compile_options(graphrt_cuda PRIVATE --expt-relaxed-constexpr -fmad=false -Xfatbin=-compress-all)
  # A register spill makes a kernel quietly slow, so in ours it is a warning. CUB's are CUB's to tune.
  # The kernels' launch bounds ask for one block at least, which stops ptxas from spilling to fit more.
  set(own_kernels ${cuda_sources})
  list(FILTER own_kernels EXCLUDE REGEX primitives)
  set_source_files_properties(${own_kernels} PROPERTIES COMPILE_OPTIONS
                              "-Xptxas=-warn-spills;$<$<BOOL:${GRAPHRT_WERROR}>:-Xptxas=-Werror>")
  target_link_options(graphrt_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs LINKER:-z,nodelete)
  set_target_properties(graphrt_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
  install(TARGETS graphrt_cuda DESTINATION lib)
endif()
target_compile_definitions(graphrt_objects PRIVATE GRT_WITH_CUDA=$<TARGET_EXISTS:graphrt_cuda>)
