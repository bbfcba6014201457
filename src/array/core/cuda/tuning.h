// The constants that `./dev gpu` sweeps. cmake/cuda.cmake builds a library for each other value.
#ifndef GRAPHRT_SRC_ARRAY_CORE_CUDA_TUNING_H_
#define GRAPHRT_SRC_ARRAY_CORE_CUDA_TUNING_H_

#ifndef GRT_BLOCK
#define GRT_BLOCK 128
#endif
#ifndef GRT_IN_FLIGHT
#define GRT_IN_FLIGHT 8
#endif
#ifndef GRT_CHUNK
#define GRT_CHUNK 256
#endif

namespace graphrt::cuda {

// Threads in a block. Few, because a block holds its place until its longest row is done.
inline constexpr int kBlock = GRT_BLOCK;

// How many rows a thread loads before it uses any, which is what hides the latency of memory.
// Kernels that hold two things for each edge take half as many.
inline constexpr int kInFlight = GRT_IN_FLIGHT;

// A row with more edges is a hub, and is cut into chunks. It fixes the bits of a hub's sums.
inline constexpr int kChunk = GRT_CHUNK;

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_ARRAY_CORE_CUDA_TUNING_H_
