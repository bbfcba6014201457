// A call that takes a framework's GPU array runs on its stream, and gets results from its
// allocator.
#ifndef GRAPHRT_PYTHON_NATIVE_FRAMEWORK_H_
#define GRAPHRT_PYTHON_NATIVE_FRAMEWORK_H_

#include <array>
#include <cstdint>

#include "cpython.h"

namespace graphrt::python {

class Framework {
 public:
  // From the call's first such array. `dtype` is set if `array.new_empty(shape)` gives that dtype.
  Framework(PyObject* array, int device, int64_t stream, DLDataType dtype = {})
      : array_(Share(array)), device_(device), stream_(stream), dtype_(dtype) {}
  Framework(const Framework&) = delete;
  Framework& operator=(const Framework&) = delete;
  ~Framework();

  // Makes the call from the start, within the framework.
  Owned Call(PyObject* function, PyObject* args, bool release_gil);

  // Whether an array on `device` is ready on the call's stream, and is freed in its order.
  bool Owns(PyObject* object, DLDevice device) const;

  // Tells the core so, for the import of such an array.
  bool Borrow(PyObject* object, GRTObject* imported) const;

  // The framework's own array, if it allocated this very result and `like` is of its type.
  Owned OwnResult(GRTObject* array, PyObject* like) const;

 private:
  struct Allocated {
    GRTObject* imported = nullptr;
    Owned own;
  };

  static int AllocateCallback(void* context, const GRTValue* args, size_t count, GRTValue* result);
  static int BodyCallback(void* context, const GRTValue* args, size_t count, GRTValue* result);
  bool Allocate(const GRTValue* args, GRTValue& result);

  Owned array_;
  int device_;
  int64_t stream_;
  DLDataType dtype_;

  PyObject* function_ = nullptr;
  PyObject* args_ = nullptr;
  bool release_gil_ = false;
  Owned returned_;

  // The latest ones. An earlier result is exported instead, as any other array is.
  std::array<Allocated, 24> allocated_;
  size_t count_ = 0;
};

}  // namespace graphrt::python

#endif  // GRAPHRT_PYTHON_NATIVE_FRAMEWORK_H_
