// The C ABI, apart from the error record and the interrupt poll, which live with their state.
#include <graphrt/runtime/c_api.h>
#include <graphrt/runtime/dlpack_convert.h>
#include <graphrt/runtime/registry.h>

#include <cstring>

#include "runtime/cuda_backend.h"
#include "runtime/function/containers.h"
#include "runtime/last_error.h"

namespace graphrt {
namespace {

// A context and its deleter. It is armed last, so that a failed call does not run the deleter.
class Foreign {
 public:
  Foreign() = default;
  Foreign(const Foreign&) = delete;
  Foreign& operator=(const Foreign&) = delete;
  ~Foreign() {
    if (deleter_) deleter_(context_);
  }
  void Arm(void* context, GRTDeleter deleter) noexcept {
    context_ = context;
    deleter_ = deleter;
  }
  void* context() const { return context_; }

 private:
  void* context_ = nullptr;
  GRTDeleter deleter_ = nullptr;
};

struct ForeignObject final : Object {
  ForeignObject(const char* type, void* context, GRTDeleter deleter) : name(type) {
    foreign.Arm(context, deleter);
  }
  const char* type_name() const override { return name.c_str(); }

  std::string name;
  Foreign foreign;
};

// A value from C may have any tag, and any pointer.
bool IsWellFormed(const GRTValue& value) {
  if (value.tag == kGRTCString) return value.as.c_string != nullptr;
  if (value.tag < kGRTObject) return value.tag >= kGRTNone && value.tag <= kGRTDevice;
  return value.as.object && Object::FromHandle(value.as.object)->tag() == value.tag;
}

class ForeignFunction final : public FunctionObject {
 public:
  ForeignFunction(const char* signature, GRTCallback callback, void* context, GRTDeleter deleter)
      : FunctionObject(signature), callback_(callback) {
    foreign_.Arm(context, deleter);
  }

  Value Call(Args args) const override {
    GRTValue result{};
    CallForeign(signature(), [&] {
      return callback_(foreign_.context(), reinterpret_cast<const GRTValue*>(args.data()),
                       args.size(), &result);
    });
    if (!IsWellFormed(result)) {
      Fail(ErrorKind::kType, name(), ": returned a malformed value with tag ", result.tag);
    }
    return result.tag == kGRTCString ? Value::Copy(result) : Value::Adopt(result);
  }

 private:
  GRTCallback callback_;
  Foreign foreign_;
};

// Checks the arguments of one entry point, and names it in errors.
class Entry {
 public:
  explicit Entry(const char* name) : name_(name) {}

  template <class T>
  T* NotNull(T* pointer, const char* argument) const {
    if (!pointer) Fail(ErrorKind::kValue, name_, ": ", argument, " must not be NULL");
    return pointer;
  }

  template <class T>
  std::span<const T> Span(const T* data, size_t size) const {
    return {size > 0 ? NotNull(data, "a sequence with elements") : data, size};
  }

  Args Values(const GRTValue* data, size_t size) const {
    for (const GRTValue& value : Span(data, size)) {
      if (IsWellFormed(value)) continue;
      Fail(ErrorKind::kType, name_, ": value ", &value - data, " is malformed, with tag ",
           value.tag);
    }
    return {reinterpret_cast<const Value*>(data), size};
  }

  const Object* Tagged(const GRTObject* handle, GRTTag tag, const char* expected) const {
    const Object* object = Object::FromHandle(NotNull(handle, expected));
    if (object->tag() != tag) {
      Fail(ErrorKind::kType, name_, ": expected ", expected, ", got a ", object->type_name());
    }
    return object;
  }

  NDArray Array(const GRTObject* handle) const {
    return Value::Of(Tagged(handle, kGRTArray, "an array")).As<NDArray>();
  }

  const FunctionObject* Function(const GRTObject* handle) const {
    return static_cast<const FunctionObject*>(Tagged(handle, kGRTFunction, "a function"));
  }

  Shape ShapeOf(const int64_t* data, size_t size) const {
    const ShapeView view = Span(data, size);
    return {view.begin(), view.end()};
  }

  ExchangeOptions Options(const GRTExchangeOptions* options) const {
    if (!options) return {};
    if (options->copy < kGRTCopyIfNeeded || options->copy > kGRTCopyAlways) {
      Fail(ErrorKind::kValue, name_, ": copy must be a GRTCopyMode, got ", options->copy);
    }
    ExchangeOptions result{.alignment = options->alignment,
                           .contiguous = options->contiguous != 0,
                           .copy = static_cast<CopyMode>(options->copy),
                           .read_only = options->read_only != 0};
    if (options->device.device_type != 0) result.device = options->device;
    return result;
  }

  template <class Items, class T>
  void View(const Object* object, const T** data, size_t* size) const {
    NotNull(data, "data");
    *NotNull(size, "size") = ItemsOf<Items>(object).size();
    *data = reinterpret_cast<const T*>(ItemsOf<Items>(object).data());
  }

 private:
  const char* name_;
};

template <class Body>
int Run(const char* name, const Body& body) noexcept {
  return CatchAll([&] { body(Entry(name)); });
}

// Writes what `make` returns, having first checked that there is somewhere to write it.
template <class T, class Make>
int Produce(const char* name, T* out, const Make& make) noexcept {
  return Run(name, [&](const Entry& entry) {
    entry.NotNull(out, "out");
    if constexpr (std::is_same_v<T, GRTObject*>) {
      *out = Value(make(entry)).Detach().as.object;
    } else {
      *out = make(entry);
    }
  });
}

}  // namespace
}  // namespace graphrt

using namespace graphrt;  // NOLINT(google-build-using-namespace): the C names must be global.

uint32_t GRTAbiVersion() { return GRT_ABI_VERSION; }

void GRTObjectRetain(GRTObject* object) {
  if (object) Object::FromHandle(object)->Retain();
}

void GRTObjectRelease(GRTObject* object) {
  if (object) Object::FromHandle(object)->Release();
}

const char* GRTObjectTypeName(const GRTObject* object) {
  return object ? Object::FromHandle(object)->type_name() : "NULL";
}

int GRTObjectCreate(const char* type_name, void* context, GRTDeleter deleter, GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return MakeRef<ForeignObject>(entry.NotNull(type_name, "type_name"), context, deleter);
  });
}

int GRTObjectContext(const GRTObject* object, const char* type_name, void** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    entry.NotNull(type_name, "type_name");
    const auto* found = dynamic_cast<const ForeignObject*>(Object::FromHandle(object));
    if (!found || found->name != type_name) {
      Fail(ErrorKind::kType, "expected a ", type_name, ", got a ", GRTObjectTypeName(object));
    }
    return found->foreign.context();
  });
}

GRTValue GRTValueOf(GRTObject* object) {
  if (!object) return {};
  return {Object::FromHandle(object)->tag(), 0, {.object = object}};
}

void GRTValueRelease(GRTValue* value) {
  if (value) Value::Adopt(std::exchange(*value, GRTValue{}));
}

int GRTStringCreate(const char* data, size_t size, GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return Value::String({entry.Span(data, size).data(), size});
  });
}

int GRTBytesCreate(const char* data, size_t size, GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return Value::ByteString({entry.Span(data, size).data(), size});
  });
}

int GRTBytesView(const GRTObject* object, const char** data, size_t* size) {
  return Run(__func__, [&](const Entry& entry) {
    const GRTTag tag =
        object && Object::FromHandle(object)->tag() == kGRTString ? kGRTString : kGRTBytes;
    entry.View<std::string>(entry.Tagged(object, tag, "a string or bytes"), data, size);
  });
}

int GRTShapeCreate(const int64_t* data, size_t size, GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) { return entry.ShapeOf(data, size); });
}

int GRTShapeView(const GRTObject* object, const int64_t** data, size_t* size) {
  return Run(__func__, [&](const Entry& entry) {
    entry.View<Shape>(entry.Tagged(object, kGRTShape, "a shape"), data, size);
  });
}

int GRTListCreate(const GRTValue* data, size_t size, GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    const Args items = entry.Values(data, size);
    return Value::List({items.begin(), items.end()});
  });
}

int GRTListView(const GRTObject* object, const GRTValue** data, size_t* size) {
  return Run(__func__, [&](const Entry& entry) {
    entry.View<std::vector<Value>>(entry.Tagged(object, kGRTList, "a list"), data, size);
  });
}

int GRTFuncCreate(const char* signature, GRTCallback callback, void* context, GRTDeleter deleter,
                  GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return MakeRef<ForeignFunction>(entry.NotNull(signature, "signature"),
                                    entry.NotNull(callback, "callback"), context, deleter);
  });
}

int GRTFuncSignature(const GRTObject* function, const char** out) {
  return Produce(__func__, out,
                 [&](const Entry& entry) { return entry.Function(function)->signature().c_str(); });
}

int GRTFuncCall(const GRTObject* function, const GRTValue* args, size_t num_args, GRTValue* out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    const cuda::OperationScope operation;
    return entry.Function(function)->Call(entry.Values(args, num_args)).Detach();
  });
}

int GRTFuncRegister(const char* name, GRTObject* function, int replace) {
  return Run(__func__, [&](const Entry& entry) {
    RegisterFunc(entry.NotNull(name, "name"),
                 PackedFunc(Ref<FunctionObject>(entry.Function(function))), replace != 0);
  });
}

int GRTFuncRemove(const char* name) {
  return Run(__func__, [&](const Entry& entry) { RemoveFunc(entry.NotNull(name, "name")); });
}

int GRTFuncGet(const char* name, GRTObject** out) {
  return Produce(__func__, out,
                 [&](const Entry& entry) { return GetFunc(entry.NotNull(name, "name")); });
}

int GRTFuncListNames(GRTObject** out) {
  return Produce(__func__, out, [](const Entry&) { return ListFuncs(); });
}

int GRTLoadLibrary(const char* path) {
  return Run(__func__, [&](const Entry& entry) { LoadLibrary(entry.NotNull(path, "path")); });
}

int GRTArrayEmpty(const int64_t* shape, size_t ndim, DLDataType dtype, DLDevice device,
                  GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return NDArray::Empty(entry.ShapeOf(shape, ndim), dtype, device);
  });
}

int GRTArrayTensor(const GRTObject* array, const DLTensor** out) {
  return Produce(__func__, out, [&](const Entry& entry) { return &entry.Array(array).tensor(); });
}

int GRTArrayInfo(const GRTObject* array, const int64_t** shape, size_t* ndim, DLDataType* dtype,
                 DLDevice* device, uint32_t* flags) {
  return Run(__func__, [&](const Entry& entry) {
    const NDArray self = entry.Array(array);
    if (shape) *shape = self.shape().data();
    if (ndim) *ndim = self.shape().size();
    if (dtype) *dtype = self.dtype();
    if (device) *device = self.device();
    if (flags) *flags = self.flags();
  });
}

int GRTArrayWrap(const DLTensor* tensor, uint32_t flags, void* context, GRTDeleter deleter,
                 GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return NDArray::Wrap(*entry.NotNull(tensor, "tensor"), context, deleter, flags);
  });
}

int GRTArrayView(GRTObject* source, const DLTensor* prototype, GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return entry.Array(source).View(*entry.NotNull(prototype, "prototype"));
  });
}

int GRTArrayViewUnchecked(GRTObject* source, const DLTensor* prototype, GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return entry.Array(source).ViewUnchecked(*entry.NotNull(prototype, "prototype"));
  });
}

int GRTArrayCreateOpaque(const int64_t* shape, size_t ndim, DLDataType dtype, DLDevice device,
                         GRTObject* handle, GRTObject** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return NDArray::Opaque(entry.ShapeOf(shape, ndim), dtype, device,
                           Ref<Object>(Object::FromHandle(handle)));
  });
}

int GRTArrayOpaqueHandle(const GRTObject* array, GRTObject** out) {
  return Produce(__func__, out,
                 [&](const Entry& entry) { return Ref(entry.Array(array).opaque_handle()); });
}

int GRTArrayFromDLPack(DLManagedTensor* managed, const GRTExchangeOptions* options,
                       GRTObject** out) {
  return Produce(__func__, out,
                 [&](const Entry& entry) { return FromDLPack(managed, entry.Options(options)); });
}

int GRTArrayFromDLPackVersioned(DLManagedTensorVersioned* managed,
                                const GRTExchangeOptions* options, GRTObject** out) {
  return Produce(__func__, out,
                 [&](const Entry& entry) { return FromDLPack(managed, entry.Options(options)); });
}

int GRTArrayToDLPack(GRTObject* array, const GRTExchangeOptions* options, DLManagedTensor** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return ToDLPack(entry.Array(array), entry.Options(options)).release();
  });
}

int GRTArrayToDLPackVersioned(GRTObject* array, const GRTExchangeOptions* options,
                              DLManagedTensorVersioned** out) {
  return Produce(__func__, out, [&](const Entry& entry) {
    return ToDLPackVersioned(entry.Array(array), entry.Options(options)).release();
  });
}

void GRTDLPackDelete(DLManagedTensor* managed) { DLPackDeleter()(managed); }

void GRTDLPackDeleteVersioned(DLManagedTensorVersioned* managed) { DLPackDeleter()(managed); }
