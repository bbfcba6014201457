#include <graphrt/runtime/value.h>

#include "runtime/function/containers.h"
#include "runtime/ndarray/layout.h"

namespace graphrt {
namespace {

static_assert(sizeof(GRTValue) == 16 && sizeof(Value) == 16 && std::is_standard_layout_v<Value>);

template <class Items>
Value Contain(GRTTag tag, const char* name, Items items) {
  return Value::Of(MakeRef<Container<Items>>(tag, name, std::move(items)).get());
}

bool IsText(const Value& value) { return value.tag() == kGRTCString || value.tag() == kGRTString; }

}  // namespace

std::string Describe(const Value& value) {
  switch (value.tag()) {
    case kGRTNone:
      return "None";
    case kGRTBool:
      return value.As<bool>() ? "the bool True" : "the bool False";
    case kGRTInt:
      return Cat("the int ", value.raw().as.integer);
    case kGRTFloat:
      return Cat("the float ", value.raw().as.real);
    case kGRTDType:
      return Cat("the dtype ", DType(value.raw().as.dtype));
    case kGRTDevice:
      return Cat("the device ", Device(value.raw().as.device));
    case kGRTCString:
    case kGRTString:
      return "a str";
    case kGRTBytes:
      return "bytes";
    case kGRTShape:
      return Cat("the tuple ", ItemsOf<Shape>(value.object()));
    case kGRTArray:
      return "an array";
    case kGRTList:
      return "a list";
    case kGRTFunction:
      return "a function";
    case kGRTObject:
      break;
  }
  return Cat("a ", value.object()->type_name());
}

Value Value::Copy(const GRTValue& borrowed) {
  if (borrowed.tag == kGRTCString) return String(borrowed.as.c_string);
  if (borrowed.tag >= kGRTObject) Object::FromHandle(borrowed.as.object)->Retain();
  return Adopt(borrowed);
}

Value Value::Of(const Object* object) {
  return object ? Copy({object->tag(), 0, {.object = object->handle()}}) : Value();
}

Value Value::String(std::string_view text) {
  return Contain(kGRTString, "graphrt.String", std::string(text));
}

Value Value::ByteString(std::string_view data) {
  return Contain(kGRTBytes, "graphrt.Bytes", std::string(data));
}

Value Value::OfShape(ShapeView shape) {
  return Contain(kGRTShape, "graphrt.Shape", ToShape(shape));
}

Value Value::List(std::vector<Value> items) {
  return Contain(kGRTList, "graphrt.List", std::move(items));
}

std::string_view Value::string() const {
  if (!IsText(*this)) FailExpected("a str");
  if (tag() == kGRTCString) return raw_.as.c_string;
  return ItemsOf<std::string>(object());
}

std::string_view Value::bytes() const {
  if (tag() != kGRTBytes) FailExpected("bytes");
  return ItemsOf<std::string>(object());
}

Shape Value::shape() const {
  if (tag() == kGRTShape) return ItemsOf<Shape>(object());
  if (tag() == kGRTInt) return {raw_.as.integer};
  if (tag() != kGRTList) FailExpected("an int or a sequence of ints");
  Shape shape;
  for (const Value& item : ItemsOf<std::vector<Value>>(object())) {
    if (item.tag() != kGRTInt) item.FailExpected("made of ints");
    shape.push_back(item.raw().as.integer);
  }
  return shape;
}

std::vector<Value> Value::list() const {
  if (tag() == kGRTList) return ItemsOf<std::vector<Value>>(object());
  if (tag() != kGRTShape) FailExpected("a list");
  const auto& shape = ItemsOf<Shape>(object());
  return {shape.begin(), shape.end()};
}

void Value::FailExpected(std::string_view expected) const {
  Fail(ErrorKind::kType, "must be ", expected, ", got ", Describe(*this));
}

DType ValueTraits<DType>::Unpack(const Value& value) {
  if (IsText(value)) return ParseDType(value.string());
  if (value.tag() != kGRTDType || !IsValid(value.raw().as.dtype)) value.FailExpected("a dtype");
  return value.raw().as.dtype;
}

Device ValueTraits<Device>::Unpack(const Value& value) {
  if (IsText(value)) return ParseDevice(value.string());
  if (value.tag() != kGRTDevice) value.FailExpected("a device");
  return value.raw().as.device;
}

}  // namespace graphrt
