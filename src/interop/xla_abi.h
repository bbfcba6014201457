// The part of XLA's foreign function interface that a handler reads, from its version 0.1 to 0.6.
// It is declared here so that building graphrt needs no JAX; a test compares it with jaxlib's
// header.
#ifndef GRAPHRT_SRC_INTEROP_XLA_ABI_H_
#define GRAPHRT_SRC_INTEROP_XLA_ABI_H_

#include <cstddef>
#include <cstdint>

namespace graphrt::xla {

inline constexpr int kMinorVersion = 6;
inline constexpr int kMetadataExtension = 1;
inline constexpr int kInvalidArgument = 3;

enum Element : int {
  kPRED = 1,
  kS8,
  kS16,
  kS32,
  kS64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kF32,
  kF64,
  kC64 = 15,
  kBF16,
  kC128 = 18
};

struct Extension;

// Most structs begin so.
struct Header {
  size_t size;
  Extension* extensions;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

// `metadata` is there only under kMetadataExtension.
struct Extension {
  size_t size;
  int type;
  Extension* next;
  Metadata* metadata;
};

struct ErrorRequest {
  Header header;
  const char* message;
  int code;
};

struct StreamRequest {
  Header header;
  void* context;
  void* stream;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  void* (*create_error)(ErrorRequest*);
  void* unused[3];
  void* (*get_stream)(StreamRequest*);
};

struct Buffer {
  Header header;
  int element;
  void* data;
  int64_t rank;
  int64_t* extents;
};

struct Buffers {
  Header header;
  int64_t count;
  int* kinds;
  Buffer** items;
};

struct Text {
  const char* data;
  size_t size;
};

struct Attributes {
  Header header;
  int64_t count;
  int* kinds;
  Text** names;
  void** items;
};

struct CallFrame {
  Header header;
  const Api* api;
  void* context;
  int stage;
  Buffers inputs;
  Buffers results;
  Attributes attributes;
};

}  // namespace graphrt::xla

#endif  // GRAPHRT_SRC_INTEROP_XLA_ABI_H_
