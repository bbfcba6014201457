// A run of owned values, on the stack if it is short.
#ifndef GRAPHRT_PYTHON_NATIVE_VALUE_LIST_H_
#define GRAPHRT_PYTHON_NATIVE_VALUE_LIST_H_

#include <array>

#include "bridge.h"

namespace graphrt::python {

class ValueList {
 public:
  ValueList() = default;
  ValueList(const ValueList&) = delete;
  ValueList& operator=(const ValueList&) = delete;
  ~ValueList() {
    for (size_t i = 0; i < size_; ++i) Release(data_[i]);
    if (data_ != inline_.data()) PyMem_Free(data_);
  }

  // Packs every item of a tuple, once. On failure, size() is the index of the item at fault.
  bool PackAll(PyObject* tuple, Caller& caller) {
    const auto count = static_cast<size_t>(PyTuple_Size(tuple));
    if (count > inline_.size())
      data_ = static_cast<GRTValue*>(PyMem_Calloc(count, sizeof(GRTValue)));
    if (!data_) return PyErr_NoMemory() != nullptr;
    for (; size_ < count; ++size_) {
      if (!Pack(PyTuple_GetItem(tuple, static_cast<Py_ssize_t>(size_)), data_[size_], caller))
        return false;
    }
    return true;
  }

  GRTValue* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::array<GRTValue, 16> inline_;
  GRTValue* data_ = inline_.data();
  size_t size_ = 0;
};

}  // namespace graphrt::python

#endif  // GRAPHRT_PYTHON_NATIVE_VALUE_LIST_H_
