#include <graphrt/runtime/dlpack_convert.h>

#include <array>
#include <cstring>
#include <functional>
#include <thread>

#include "support.h"

namespace graphrt {
namespace {

// A foreign library's (2, 3) tensor of 0 to 5, with room on either side.
template <class Managed>
struct Producer {
  Producer() {
    managed.dl_tensor = {&data[4], kCpu, 2, kInt32, shape.data(), strides.data(), 0};
    managed.manager_ctx = &deleted;
    managed.deleter = [](Managed* self) { CountCall(self->manager_ctx); };
    if constexpr (requires { managed.version; }) managed.version = {1, 0};
  }

  alignas(64) std::array<int32_t, 12> data{-4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
  std::array<int64_t, 2> shape{2, 3};
  std::array<int64_t, 2> strides{3, 1};
  Managed managed{};
  int deleted = 0;
};
using Versioned = Producer<DLManagedTensorVersioned>;

template <class Managed>
class Import : public testing::Test, public Producer<Managed> {};
using Structs = testing::Types<DLManagedTensor, DLManagedTensorVersioned>;
TYPED_TEST_SUITE(Import, Structs);

TYPED_TEST(Import, DeleterRunsOnceAfterTheLastView) {
  NDArray view = Select(FromDLPack(&this->managed), 0, 1);
  EXPECT_EQ(view.raw_data(), &this->data[7]);
  EXPECT_EQ(this->deleted, 0);
  view = {};
  EXPECT_EQ(this->deleted, 1);
}

TYPED_TEST(Import, DeleterRunsForNullDataAndMayBeNull) {
  this->managed.dl_tensor.data = nullptr;
  this->shape[0] = 0;
  this->strides = {-7, 99};
  EXPECT_TRUE(FromDLPack(&this->managed).is_contiguous());
  EXPECT_EQ(this->deleted, 1);
  this->managed.deleter = nullptr;
  EXPECT_EQ(FromDLPack(&this->managed).size(), 0);
}

TYPED_TEST(Import, ReadsOffsetsAndEveryKindOfStride) {
  DLTensor& tensor = this->managed.dl_tensor;
  tensor.byte_offset = 8;
  this->strides = {0, -2};
  EXPECT_EQ(ValuesOf(FromDLPack(&this->managed)), (Shape{2, 0, -2, 2, 0, -2}));
  this->shape[0] = 1;
  this->strides = {INT64_MIN, 1};
  EXPECT_TRUE(FromDLPack(&this->managed).is_contiguous());
  tensor.strides = nullptr;
  EXPECT_EQ(ValuesOf(FromDLPack(&this->managed)), (Shape{2, 3, 4}));
  tensor.ndim = 0;
  tensor.shape = nullptr;
  EXPECT_EQ(ValuesOf(FromDLPack(&this->managed)), (Shape{2}));
}

TYPED_TEST(Import, CopiesShapeAndStrides) {
  const NDArray array = FromDLPack(&this->managed);
  this->shape = this->strides = {99, 99};
  EXPECT_EQ(ValuesOf(array), (Shape{0, 1, 2, 3, 4, 5}));
}

TYPED_TEST(Import, CarriesMisalignedData) {
  const int32_t seven = 7;
  std::memcpy(reinterpret_cast<char*>(&this->data[4]) + 1, &seven, sizeof seven);
  this->managed.dl_tensor.byte_offset = 1;
  const NDArray array = FromDLPack(&this->managed);
  EXPECT_EQ(ValuesOf(array)[0], 7);
  EXPECT_FAILS(kValue, "not aligned", array.template data<int32_t>());
}

TYPED_TEST(Import, RefusesMalformedTensorsAndLeavesThemWithTheCaller) {
  const std::vector<std::pair<const char*, std::function<void(DLTensor&)>>> faults = {
      {"must not be negative", [](DLTensor& t) { t.shape[1] = -1; }},
      {"overflows", [](DLTensor& t) { t.shape[0] = t.shape[1] = int64_t{1} << 31; }},
      {"address space", [](DLTensor& t) { t.strides[0] = INT64_MAX / 2; }},
      {"address space", [](DLTensor& t) { t.strides[0] = INT64_MIN / 8; }},
      {"address space", [](DLTensor& t) { t.byte_offset = UINT64_MAX; }},
      {"data is NULL", [](DLTensor& t) { t.data = nullptr; }},
      {"shape is NULL", [](DLTensor& t) { t.shape = nullptr; }},
      {"ndim must be", [](DLTensor& t) { t.ndim = -1; }},
      {"no dtype", [](DLTensor& t) { t.dtype.lanes = 0; }},
      {"no dtype", [](DLTensor& t) { t.dtype.code = 200; }},
      {"no device", [](DLTensor& t) { std::memset(&t.device, 0x7f, sizeof t.device); }},
      {"bit-packed", [](DLTensor& t) { t.dtype.bits = t.strides[0] = 4; }},
  };
  for (const auto& [text, spoil] : faults) {
    Producer<TypeParam> producer;
    spoil(producer.managed.dl_tensor);
    EXPECT_FAILS(kBuffer, text, FromDLPack(&producer.managed));
    EXPECT_EQ(producer.deleted, 0);
  }
}

TYPED_TEST(Import, DemandsFailWithoutACopyAndACopyReleasesAtOnce) {
  this->strides = {1, 2};
  EXPECT_FAILS(kBuffer, "aligned to 32", FromDLPack(&this->managed, {.alignment = 32}));
  EXPECT_FAILS(kBuffer, "not contiguous", FromDLPack(&this->managed, {.contiguous = true}));
  EXPECT_FAILS(kBuffer, "cannot copy", FromDLPack(&this->managed, {.device = Device(kDLVPI, 0)}));
  EXPECT_EQ(this->deleted, 0);
  const NDArray copy = FromDLPack(&this->managed, {32, true, CopyMode::kAlways});
  EXPECT_EQ(this->deleted, 1);
  EXPECT_EQ(ValuesOf(copy), (Shape{0, 2, 4, 1, 3, 5}));
}

TEST(Version, AnotherMajorIsOnlyDeleted) {
  // The allocation ends after the deleter, so AddressSanitizer sees any further read.
  constexpr size_t kHeader = offsetof(DLManagedTensorVersioned, flags);
  Versioned producer;
  producer.managed.version = {2, 0};
  const std::vector<char> header(reinterpret_cast<char*>(&producer.managed),
                                 reinterpret_cast<char*>(&producer.managed) + kHeader);
  EXPECT_FAILS(
      kBuffer, "got DLPack 2.0",
      FromDLPack(reinterpret_cast<DLManagedTensorVersioned*>(const_cast<char*>(header.data()))));
  EXPECT_EQ(producer.deleted, 1);
  producer.managed.version = {1, 99};
  EXPECT_EQ(FromDLPack(&producer.managed).size(), 6);
}

TEST(Export, OwnsAReferenceAndItsOwnDescription) {
  Versioned producer;
  producer.managed.dl_tensor.byte_offset = 4;
  auto first = ToDLPackVersioned(FromDLPack(&producer.managed));
  EXPECT_EQ(first->dl_tensor.data, &producer.data[5]);
  EXPECT_EQ(first->dl_tensor.byte_offset, 0U);
  std::thread([&] { first.reset(); }).join();
  EXPECT_EQ(producer.deleted, 1);

  const NDArray array = Zeros({2, 3}, kInt32);
  const auto legacy = ToDLPack(array);
  legacy->dl_tensor.shape[0] = legacy->dl_tensor.strides[0] = 99;
  EXPECT_EQ(array.shape(0) + array.strides()[0], 5);
  const auto scalar = ToDLPack(Zeros({}, kInt32));
  EXPECT_TRUE(scalar->dl_tensor.shape && scalar->dl_tensor.strides);
}

TEST(Export, PassesReadOnlyOnAndMarksOnlyItsOwnCopies) {
  Versioned producer;
  producer.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
  const NDArray array = FromDLPack(&producer.managed);
  EXPECT_EQ(ToDLPackVersioned(array)->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(ToDLPackVersioned(array, {.copy = CopyMode::kAlways})->flags,
            DLPACK_FLAG_BITMASK_IS_COPIED);
  EXPECT_NE(ToDLPack(array)->dl_tensor.data, array.raw_data());
  EXPECT_FAILS(kBuffer, "read-only", ToDLPack(array, {.copy = CopyMode::kNever}));
}

TEST(Export, CarriesWhatItCannotCompute) {
  Versioned producer;
  DLTensor& tensor = producer.managed.dl_tensor;
  tensor.dtype = ParseDType("float4_e2m1fn");
  const NDArray copy = Clone(FromDLPack(&producer.managed));
  EXPECT_EQ(std::memcmp(copy.raw_data(), tensor.data, 3), 0);
  EXPECT_FAILS(kType, "bit-packed", Narrow(copy, 0, 1, 1));

  producer.managed.flags = DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
  EXPECT_EQ(ToDLPackVersioned(Select(FromDLPack(&producer.managed), 0, 1))->flags,
            producer.managed.flags);
  EXPECT_FAILS(kBuffer, "padded", ToDLPack(FromDLPack(&producer.managed)));

  tensor.device = {kDLOpenCL, 1};  // Its data is a handle, so the offset must stay apart.
  tensor.byte_offset = 16;
  const auto exported = ToDLPackVersioned(FromDLPack(&producer.managed));
  EXPECT_EQ(exported->dl_tensor.data, tensor.data);
  EXPECT_EQ(exported->dl_tensor.byte_offset, 16U);
  EXPECT_FAILS(kRuntime, "no kernel for device opencl:1", Zero(FromDLPack(&producer.managed)));
}

TEST(Export, PinnedMemoryIsOfferedAsTheCpus) {
  Versioned producer;
  producer.managed.dl_tensor.device = {kDLCUDAHost, 0};
  const auto exported =
      ToDLPackVersioned(FromDLPack(&producer.managed), {.copy = CopyMode::kNever, .device = kCpu});
  EXPECT_TRUE(Device(exported->dl_tensor.device) == kCpu);
}

TEST(View, KeepsItsSourceAliveAndIsCheckedUnlessAskedNotToBe) {
  Versioned producer;
  DLTensor prototype = producer.managed.dl_tensor;
  NDArray source = NDArray::Wrap(prototype, &producer.deleted, CountCall, kGRTArrayReadOnly);
  prototype.byte_offset = 4;
  EXPECT_FAILS(kValue, "within the source's 24 bytes, got bytes 4 to 28", source.View(prototype));
  NDArray beyond = source.ViewUnchecked(prototype);
  producer.shape = {1, 3};
  EXPECT_EQ(ValuesOf(source.View(prototype)), (Shape{1, 2, 3}));
  producer.strides = {3, -1};
  EXPECT_FAILS(kValue, "bytes -4 to 8", source.View(prototype));
  source = {};
  EXPECT_TRUE(beyond.readonly());
  EXPECT_EQ(producer.deleted, 0);
  beyond = {};
  EXPECT_EQ(producer.deleted, 1);
}

TEST(Names, EveryDTypeAndDeviceReadsBack) {
  int named = 0;
  for (uint8_t code = 0; code < 32; ++code) {
    for (const uint8_t bits : {4, 6, 8, 16, 32, 64, 128}) {
      for (const DType dtype : {DType(code, bits), DType(code, bits, 2)}) {
        if (!IsValid(dtype)) continue;
        EXPECT_TRUE(ParseDType(ToString(dtype)) == dtype) << ToString(dtype);
        ++named;
      }
    }
  }
  EXPECT_GT(named, 60);
  for (const DLDeviceType type : {kDLCPU, kDLCUDA, kDLCUDAHost, kDLROCM, kDLOneAPI, kDLTrn}) {
    EXPECT_TRUE(ParseDevice(ToString(Device(type, 2))) == Device(type, 2));
  }
}

}  // namespace
}  // namespace graphrt
