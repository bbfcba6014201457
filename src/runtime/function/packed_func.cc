#include <graphrt/runtime/packed_func.h>

namespace graphrt {
namespace {

// "'by'" for index 1 of "my.scale(x, by)"; the position, from 1, if the signature has no name.
std::string ArgumentName(std::string_view signature, size_t index) {
  size_t start = signature.find('(');
  for (size_t i = 0; i < index && start != std::string_view::npos; ++i) {
    start = signature.find(',', start + 1);
  }
  if (start != std::string_view::npos) start = signature.find_first_not_of(' ', start + 1);
  if (start == std::string_view::npos || signature[start] == ')') return Cat(index + 1);
  return Cat("'", signature.substr(start, signature.find_first_of(",)", start) - start), "'");
}

}  // namespace

FunctionObject::FunctionObject(std::string signature)
    : Object(kGRTFunction), signature_(std::move(signature)) {}

std::string_view FunctionObject::name() const {
  return std::string_view(signature_).substr(0, signature_.find('('));
}

void FunctionObject::FailCount(size_t expected, size_t found) const {
  Fail(ErrorKind::kType, signature_, " takes ", expected,
       expected == 1 ? " argument" : " arguments", ", got ", found);
}

void FunctionObject::FailCount(size_t least, size_t most, size_t found) const {
  if (least == most) FailCount(most, found);
  Fail(ErrorKind::kType, signature_, " takes ", least, " to ", most, " arguments, got ", found);
}

void FunctionObject::FailArgument(size_t index, const Error& error) const {
  Fail(error.kind(), name(), ": argument ", ArgumentName(signature_, index), " ", error.what());
}

}  // namespace graphrt
