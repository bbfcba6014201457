/* The C ABI of graphrt: the only interface that is stable across compilers and releases.
 *
 * Errors. A function that returns int returns kGRTOk or a GRTStatus, and on failure leaves its
 * outputs untouched and records an error for the calling thread. No exception crosses this header.
 *
 * Ownership. Arguments are borrowed. A GRTObject* or GRTValue written to `out` is owned by the
 * caller, who gives it to GRTObjectRelease or GRTValueRelease. Objects may be used and released on
 * any thread.
 *
 * Everything that is not declared here (dense operations, graphs, kernels, shared memory) is a
 * packed function: find it with GRTFuncGet and call it with GRTFuncCall.
 */
#ifndef GRAPHRT_RUNTIME_C_API_H_
#define GRAPHRT_RUNTIME_C_API_H_

/* NOLINTBEGIN(modernize-*,performance-enum-size): this header is C. */
#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#define GRT_API __attribute__((visibility("default")))

/* A plugin loads when its major version is the library's and its minor version is no newer. */
#define GRT_ABI_MAJOR 1
#define GRT_ABI_MINOR 0
#define GRT_ABI_VERSION ((GRT_ABI_MAJOR << 16) | GRT_ABI_MINOR)

#ifdef __cplusplus
#define GRT_EXTERN_C extern "C"
extern "C" {
#else
#define GRT_EXTERN_C
#endif

/* GRT_ABI_VERSION of the loaded library. */
GRT_API uint32_t GRTAbiVersion(void);

/* ---- Objects ---- */

/* An immutable, reference-counted object: a string, array, list, function, graph and so on. */
typedef struct GRTObject GRTObject;

/* Frees a context. Runs exactly once, on any thread, and must not throw. */
typedef void (*GRTDeleter)(void* context);

/* Both accept NULL. */
GRT_API void GRTObjectRetain(GRTObject* object);
GRT_API void GRTObjectRelease(GRTObject* object);

/* A name such as "graphrt.Graph", valid while the object lives. */
GRT_API const char* GRTObjectTypeName(const GRTObject* object);

/* Makes an object of the caller's own type. `deleter` may be NULL, and is not called on failure. */
GRT_API int GRTObjectCreate(const char* type_name, void* context, GRTDeleter deleter,
                            GRTObject** out);

/* The context given to GRTObjectCreate. A type error unless it was made with this `type_name`. */
GRT_API int GRTObjectContext(const GRTObject* object, const char* type_name, void** out);

/* ---- Errors ---- */

typedef enum {
  kGRTOk = 0,
  kGRTTypeError = 1,    /* a wrong type or dtype */
  kGRTValueError = 2,   /* a wrong shape, option or file content, or mixed devices */
  kGRTIndexError = 3,   /* an id or axis out of range */
  kGRTBufferError = 4,  /* an exchange that DLPack cannot make */
  kGRTMemoryError = 5,  /* an allocation that failed or is too large */
  kGRTOSError = 6,      /* a failed system call */
  kGRTRuntimeError = 7, /* a device, or anything else */
} GRTStatus;

/* The calling thread's last error, valid until its next failing call. Never NULL. */
GRT_API const char* GRTErrorMessage(void);

/* The errno behind the last error, or 0. */
GRT_API int GRTErrorErrno(void);

/* Records an error and returns `status`, for a callback to return. `cause` is NULL or an object
 * that travels with the error to whoever handles it, such as another language's exception. */
GRT_API int GRTErrorSet(int status, const char* message, GRTObject* cause);

/* Moves the cause out of the last error. NULL if it has none. */
GRT_API GRTObject* GRTErrorTakeCause(void);

/* Long operations call `poll` about ten times a second on the thread that called them, outside any
 * lock or parallel region. It stops them by returning GRTErrorSet(...). NULL removes it. */
GRT_API void GRTSetInterruptPoll(int (*poll)(void));

/* ---- Values ---- */

typedef enum {
  kGRTNone = 0,
  kGRTBool = 1,    /* as.integer, 0 or 1 */
  kGRTInt = 2,     /* as.integer */
  kGRTFloat = 3,   /* as.real */
  kGRTDType = 4,   /* as.dtype */
  kGRTDevice = 5,  /* as.device */
  kGRTCString = 6, /* as.c_string: borrowed UTF-8. Never comes out of a call or a list. */
  /* From here on, as.object. */
  kGRTObject = 64,
  kGRTString = 65,
  kGRTBytes = 66,
  kGRTShape = 67,
  kGRTArray = 68,
  kGRTList = 69,
  kGRTFunction = 70,
} GRTTag;

/* Sixteen bytes. All zeros is none. */
typedef struct {
  int32_t tag;      /* a GRTTag */
  int32_t reserved; /* 0 */
  union {
    int64_t integer;
    double real;
    DLDataType dtype;
    DLDevice device;
    const char* c_string;
    GRTObject* object;
  } as;
} GRTValue;

/* Tags an object without taking a reference. NULL gives none. */
GRT_API GRTValue GRTValueOf(GRTObject* object);

/* Releases what an owned value holds and sets it to none. */
GRT_API void GRTValueRelease(GRTValue* value);

/* Each Create copies its input. Each View's pointer is valid while the object lives. Strings and
 * bytes share a view, and are followed by a zero byte that `size` does not count. */
GRT_API int GRTStringCreate(const char* data, size_t size, GRTObject** out);
GRT_API int GRTBytesCreate(const char* data, size_t size, GRTObject** out);
GRT_API int GRTBytesView(const GRTObject* object, const char** data, size_t* size);
GRT_API int GRTShapeCreate(const int64_t* data, size_t size, GRTObject** out);
GRT_API int GRTShapeView(const GRTObject* object, const int64_t** data, size_t* size);
GRT_API int GRTListCreate(const GRTValue* data, size_t size, GRTObject** out);
GRT_API int GRTListView(const GRTObject* object, const GRTValue** data, size_t* size);

/* ---- Packed functions ---- */

/* `result` arrives as none. The callback writes an owned value and returns kGRTOk, or returns the
 * status of a failed call or of GRTErrorSet. */
typedef int (*GRTCallback)(void* context, const GRTValue* args, size_t num_args, GRTValue* result);

/* `signature` is for messages: a name, optionally with argument names, as in "my.scale(x, by)".
 * `deleter` may be NULL, and is not called on failure. */
GRT_API int GRTFuncCreate(const char* signature, GRTCallback callback, void* context,
                          GRTDeleter deleter, GRTObject** out);
GRT_API int GRTFuncSignature(const GRTObject* function, const char** out);
GRT_API int GRTFuncCall(const GRTObject* function, const GRTValue* args, size_t num_args,
                        GRTValue* out);

/* The global registry. An unknown name, or a taken one without `replace`, is a value error. */
GRT_API int GRTFuncRegister(const char* name, GRTObject* function, int replace);
GRT_API int GRTFuncRemove(const char* name);
GRT_API int GRTFuncGet(const char* name, GRTObject** out);

/* A sorted list of strings. */
GRT_API int GRTFuncListNames(GRTObject** out);

/* Loads a plugin and runs its GRT_PLUGIN_INIT, unless that has already succeeded. */
GRT_API int GRTLoadLibrary(const char* path);

/* Opens the definition of a plugin's entry point, whose body returns a status. */
#define GRT_PLUGIN_INIT()                                                             \
  GRT_EXTERN_C GRT_API uint32_t GRTPluginAbiVersion(void) { return GRT_ABI_VERSION; } \
  GRT_EXTERN_C GRT_API int GRTPluginInit(void)

/* ---- Arrays ---- */

typedef enum {
  kGRTArrayReadOnly = 1,
  kGRTArrayPadded = 2, /* elements narrower than a byte take a whole byte each */
  kGRTArrayOpaque = 4, /* reported only; see GRTArrayCreateOpaque */
} GRTArrayFlag;

typedef enum {
  kGRTCopyIfNeeded = 0,
  kGRTCopyNever = 1,
  kGRTCopyAlways = 2,
} GRTCopyMode;

/* What an import or export demands. All zeros, or a NULL pointer, demands nothing. */
typedef struct {
  uint64_t alignment; /* of the first element, in bytes: 0 or a power of two */
  DLDevice device;    /* device_type 0 keeps the array's own */
  int32_t copy;       /* a GRTCopyMode */
  int32_t contiguous; /* nonzero demands row-major order without gaps */
  int32_t read_only;  /* nonzero marks memory that is not copied as read-only */
  int32_t reserved;   /* 0 */
} GRTExchangeOptions;

/* Uninitialised, row-major and aligned to 256 bytes. */
GRT_API int GRTArrayEmpty(const int64_t* shape, size_t ndim, DLDataType dtype, DLDevice device,
                          GRTObject** out);

/* A non-owning description, valid while the array lives. Fails on an opaque array. */
GRT_API int GRTArrayTensor(const GRTObject* array, const DLTensor** out);

/* Describes any array, opaque ones too. Each output may be NULL. */
GRT_API int GRTArrayInfo(const GRTObject* array, const int64_t** shape, size_t* ndim,
                         DLDataType* dtype, DLDevice* device, uint32_t* flags);

/* Wraps the caller's memory, copying only the description. `flags` are GRTArrayFlags. `deleter`
 * may be NULL, and is not called on failure. */
GRT_API int GRTArrayWrap(const DLTensor* tensor, uint32_t flags, void* context, GRTDeleter deleter,
                         GRTObject** out);

/* A view, described by `prototype`, that keeps `source` alive and inherits its flags. The first
 * form fails unless every element lies within the bytes that `source` spans, on its device. */
GRT_API int GRTArrayView(GRTObject* source, const DLTensor* prototype, GRTObject** out);
GRT_API int GRTArrayViewUnchecked(GRTObject* source, const DLTensor* prototype, GRTObject** out);

/* An array whose content is `handle`. It has no strides and no data pointer. */
GRT_API int GRTArrayCreateOpaque(const int64_t* shape, size_t ndim, DLDataType dtype,
                                 DLDevice device, GRTObject* handle, GRTObject** out);
GRT_API int GRTArrayOpaqueHandle(const GRTObject* array, GRTObject** out);

/* Success takes over `managed`. Failure leaves it with the caller, except that an unknown major
 * version runs its deleter, as DLPack prescribes. An unmet alignment or contiguity is a buffer
 * error unless options->copy is kGRTCopyAlways. */
GRT_API int GRTArrayFromDLPack(DLManagedTensor* managed, const GRTExchangeOptions* options,
                               GRTObject** out);
GRT_API int GRTArrayFromDLPackVersioned(DLManagedTensorVersioned* managed,
                                        const GRTExchangeOptions* options, GRTObject** out);

/* The result shares the array's memory unless a demand, a negative stride or (in the legacy
 * struct) read-only data forces a copy. Its deleter may run on any thread at any time. */
GRT_API int GRTArrayToDLPack(GRTObject* array, const GRTExchangeOptions* options,
                             DLManagedTensor** out);
GRT_API int GRTArrayToDLPackVersioned(GRTObject* array, const GRTExchangeOptions* options,
                                      DLManagedTensorVersioned** out);

/* Call a managed tensor's deleter. The tensor or its deleter may be NULL. */
GRT_API void GRTDLPackDelete(DLManagedTensor* managed);
GRT_API void GRTDLPackDeleteVersioned(DLManagedTensorVersioned* managed);

#ifdef __cplusplus
} /* extern "C" */
#endif
/* NOLINTEND(modernize-*,performance-enum-size) */

#endif /* GRAPHRT_RUNTIME_C_API_H_ */
