// Where the CUDA library is.
#ifndef GRAPHRT_SRC_RUNTIME_CUDA_LOADER_H_
#define GRAPHRT_SRC_RUNTIME_CUDA_LOADER_H_

#include <string>

namespace graphrt::cuda {

// The one built with the core, or else that of a CUDA wheel. Empty if there is neither.
std::string InstalledLibrary();

}  // namespace graphrt::cuda

#endif  // GRAPHRT_SRC_RUNTIME_CUDA_LOADER_H_
