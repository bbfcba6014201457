# The build for ./dev demo, which takes a fraction of the time: no more than `import graphrt` and
# message passing need, for float32 and one instruction set. The kernels are the usual ones.

set(GRAPHRT_CUDA OFF)
list(FILTER sources EXCLUDE REGEX "src/(io|interop|graph/algorithms|[a-z]+/(sampling|geometry))[/.]")
list(FILTER simd_sources EXCLUDE REGEX src/array/geometry/)

include(CheckCXXSourceRuns)
check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\"); }" GRAPHRT_HAS_AVX2)
if(GRAPHRT_HAS_AVX2)
  set(demo_isa Avx2)
else()
  set(demo_isa Baseline)
endif()
add_compile_definitions(GRT_DEMO=k${demo_isa})
