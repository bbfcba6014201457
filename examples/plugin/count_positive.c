/* A plugin in C. From Python:
 *
 *   grt.load_library("build/libcount_positive.so")
 *   grt.get_func("example.count_positive")(x)
 */
#include <graphrt/runtime/c_api.h>
#include <string.h>

static int CountPositive(void* context, const GRTValue* args, size_t num_args, GRTValue* result) {
  (void)context;
  if (num_args != 1 || args[0].tag != kGRTArray) {
    return GRTErrorSet(kGRTTypeError, "example.count_positive takes one array", NULL);
  }
  const DLTensor* x = NULL;
  const int status = GRTArrayTensor(args[0].as.object, &x);
  if (status != kGRTOk) return status;
  if (x->ndim != 1 || x->device.device_type != kDLCPU || x->dtype.code != kDLFloat ||
      x->dtype.bits != 64 || x->dtype.lanes != 1) {
    return GRTErrorSet(kGRTValueError,
                       "example.count_positive: x must be a float64 vector on the CPU", NULL);
  }
  result->tag = kGRTInt;
  for (int64_t i = 0; i < x->shape[0]; ++i) {
    double value = 0;
    memcpy(&value, (const char*)x->data + i * x->strides[0] * (int64_t)sizeof value, sizeof value);
    result->as.integer += value > 0;
  }
  return kGRTOk;
}

GRT_PLUGIN_INIT() {
  GRTObject* function = NULL;
  int status = GRTFuncCreate("example.count_positive(x)", CountPositive, NULL, NULL, &function);
  if (status == kGRTOk) status = GRTFuncRegister("example.count_positive", function, 0);
  GRTObjectRelease(function);
  return status;
}
