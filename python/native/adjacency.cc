// Reads the neighbours out of NetworkX's dicts. Each key is an object of its own somewhere on the
// heap, and a loop in Python waits for them one after another.
#include <span>

#include "cpython.h"

namespace graphrt::python {
namespace {

// Starts to load a dict's keys, and returns how many it has.
int64_t FetchKeys(PyObject* row) {
  return Exclusively(row, [row] {
    int64_t count = 0;
    PyObject* key = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(row, &at, &key, nullptr) != 0; ++count)
      __builtin_prefetch(key);
    return count;
  });
}

// Negative, with an exception set, on failure.
int64_t NumberOf(PyObject* key, std::span<const int32_t> table, PyObject* look_up) {
  if (PyLong_CheckExact(key)) {
    int overflow = 0;  // The value is then -1.
    const auto index = static_cast<uint64_t>(PyLong_AsLongLongAndOverflow(key, &overflow));
    if (index < table.size() && table[index] >= 0) return table[index];
  }
  const Owned number = Call(look_up, Share(key).get());
  return number ? PyLong_AsLongLong(number.get()) : -1;
}

}  // namespace

// Fills `numbers` from the keys of dicts, whose list no other code may hold. An int's number
// is its entry in `table`, unless that is negative. Any other key's is `look_up(key)`.
extern "C" GRT_API PyObject* GRTPyNumberKeys(PyObject* rows, const int32_t* table,
                                             size_t table_size, PyObject* look_up, int32_t* numbers,
                                             int64_t count) {
  constexpr int64_t kKeysAhead = 32;
  const Py_ssize_t num_rows = PyList_Size(rows);
  int64_t done = 0;
  int64_t fetched = 0;
  for (Py_ssize_t i = 0, ahead = 0; i < num_rows; ++i) {
    for (; ahead < num_rows && fetched < done + kKeysAhead; ++ahead)
      fetched += FetchKeys(PyList_GetItem(rows, ahead));
    PyObject* row = PyList_GetItem(rows, i);
    const bool failed = Exclusively(row, [&] {
      PyObject* key = nullptr;
      for (Py_ssize_t at = 0; done <= count && PyDict_Next(row, &at, &key, nullptr) != 0; ++done) {
        const int64_t number = NumberOf(key, {table, table_size}, look_up);
        if (number < 0) return true;
        if (done < count) numbers[done] = static_cast<int32_t>(number);
      }
      return false;
    });
    if (failed) return nullptr;
    if (i % 1024 == 0 && MayTakeGil(PyErr_CheckSignals) != 0) return nullptr;
  }
  if (done != count) return PyErr_Format(PyExc_RuntimeError, "the graph changed while it was read");
  return Py_NewRef(Py_None);
}

}  // namespace graphrt::python
