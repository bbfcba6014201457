// Opening, mapping and replacing files. A failure is an OS error that starts with `who`.
#ifndef GRAPHRT_SRC_IO_FILE_H_
#define GRAPHRT_SRC_IO_FILE_H_

#include <graphrt/runtime/ndarray.h>

#include <functional>
#include <string>
#include <string_view>

#include "runtime/file_descriptor.h"

namespace graphrt::io {

// Reports errno.
[[noreturn]] void FailOnFile(std::string_view who, std::string_view action, std::string_view path);

// Anything but a regular file is refused, so nothing waits for a pipe's writer.
FileDescriptor OpenToRead(std::string_view who, const std::string& path);

// The file's bytes as uint8. A write to them stays in this process, and no swap is set aside for
// it.
NDArray MapFile(std::string_view who, const std::string& path);

// Calls `write` with a new file, and then gives that the name. Whatever happens, the name holds
// either the old content or the new, and mappings of the old stay valid.
void ReplaceFile(std::string_view who, const std::string& path,
                 const std::function<void(int fd)>& write);

}  // namespace graphrt::io

#endif  // GRAPHRT_SRC_IO_FILE_H_
