// The objects behind string, bytes, shape and list values.
#ifndef GRAPHRT_SRC_RUNTIME_FUNCTION_CONTAINERS_H_
#define GRAPHRT_SRC_RUNTIME_FUNCTION_CONTAINERS_H_

#include <graphrt/runtime/value.h>

#include <string>
#include <utility>
#include <vector>

namespace graphrt {

template <class Items>
class Container final : public Object {
 public:
  Container(GRTTag tag, const char* name, Items content)
      : Object(tag), items(std::move(content)), name_(name) {}
  const char* type_name() const override { return name_; }

  const Items items;

 private:
  const char* name_;
};

// For messages: "the int 3", "an array".
std::string Describe(const Value& value);

// The caller has checked the tag: std::string for a string or bytes, Shape, or std::vector<Value>.
template <class Items>
const Items& ItemsOf(const Object* object) {
  return static_cast<const Container<Items>*>(object)->items;
}

}  // namespace graphrt

#endif  // GRAPHRT_SRC_RUNTIME_FUNCTION_CONTAINERS_H_
