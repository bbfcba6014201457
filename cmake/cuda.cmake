# The CUDA library, which the core loads on first use. It has cudart inside, and links to no other
# NVIDIA library, so it loads without a driver.

file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS src/*.cu)

if(GRAPHRT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()

# The GPUs that some CMake architectures serve, for src/runtime/cuda/device.cu.
function(describe_architectures target)
  set(machine_code "")
  set(ptx "")
  foreach(architecture IN LISTS ARGN)
    string(REGEX MATCH "^[0-9]+" number ${architecture})
    if(NOT number)  # A word such as "native": nvcc knows what it chose.
      list(APPEND ptx __CUDA_ARCH_LIST__)
      continue()
    endif()
    if(NOT architecture MATCHES virtual)
      list(APPEND machine_code ${number}0)
    endif()
    if(NOT architecture MATCHES real)
      list(APPEND ptx ${number}0)
    endif()
  endforeach()
  list(JOIN machine_code , machine_code)
  list(JOIN ptx , ptx)
  file(CONFIGURE OUTPUT ${target}_include/architectures.h
       CONTENT "#define GRT_MACHINE_CODE ${machine_code}\n#define GRT_PTX ${ptx}\n")
  target_include_directories(${target} INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/${target}_include)
endfunction()

if(GRAPHRT_CUDA AND CMAKE_CUDA_COMPILER)
  set(chosen "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
  enable_language(CUDA)
  if(NOT chosen)
    # Machine code from Turing to Blackwell, and PTX for the GPUs that those miss.
    set(architectures 75-real 80-real 90)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
      list(APPEND architectures 100-real 120-real)
    endif()
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures" FORCE)
  endif()
  # CMake before 3.25.2 does not know nvcc's flag for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

  add_library(cuda_options INTERFACE)
  describe_architectures(cuda_options ${CMAKE_CUDA_ARCHITECTURES})
  target_include_directories(cuda_options INTERFACE src ${build_include})
  # As on the CPU, every fused multiply-add is explicit.
  target_compile_options(cuda_options INTERFACE --expt-relaxed-constexpr -fmad=false -Xfatbin=-compress-all)
  target_link_options(cuda_options INTERFACE LINKER:--exclude-libs,ALL LINKER:-z,defs LINKER:-z,nodelete)

  # A register spill makes a kernel quietly slow, so in ours it is a warning. CUB's are CUB's to tune.
  set(own_kernels ${cuda_sources})
  list(FILTER own_kernels EXCLUDE REGEX primitives)
  set_source_files_properties(${own_kernels} PROPERTIES COMPILE_OPTIONS
                              "-Xptxas=-warn-spills;$<$<BOOL:${GRAPHRT_WERROR}>:-Xptxas=-Werror>")

  add_library(graphrt_cuda MODULE ${cuda_sources})
  target_link_libraries(graphrt_cuda PRIVATE cuda_options graphrt)
  set_target_properties(graphrt_cuda PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS graphrt_cuda DESTINATION lib)

  # The target `sweep`: the library again for each other value of a constant in tuning.h.
  add_custom_target(sweep)
  foreach(setting BLOCK=64 BLOCK=256 IN_FLIGHT=4 CHUNK=128 CHUNK=1024)
    string(REPLACE = _ name ${setting})
    string(TOLOWER ${name} name)
    add_library(${name} MODULE EXCLUDE_FROM_ALL ${cuda_sources})
    target_compile_definitions(${name} PRIVATE GRT_${setting})
    target_link_libraries(${name} PRIVATE cuda_options graphrt)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY sweep)
    add_dependencies(sweep ${name})
  endforeach()
endif()
target_compile_definitions(graphrt_objects PRIVATE GRT_WITH_CUDA=$<TARGET_EXISTS:graphrt_cuda>)
