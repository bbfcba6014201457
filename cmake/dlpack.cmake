# Sets GRAPHRT_DLPACK_INCLUDE, a folder that holds dlpack/dlpack.h at version 1.3 or later, and
# GRAPHRT_DLPACK_LICENSE. The header comes from that variable if it is given, or else from an
# installed dlpack package, or else from the apache-tvm-ffi wheel, where its maintainers ship it.

function(keep_if_new_enough folder)
  if(NOT GRAPHRT_DLPACK_INCLUDE AND EXISTS "${folder}/dlpack/dlpack.h")
    file(READ "${folder}/dlpack/dlpack.h" header)
    if(header MATCHES "DLPACK_MAJOR_VERSION 1\n" AND header MATCHES "DLPACK_MINOR_VERSION ([3-9]|[1-9][0-9])")
      set(GRAPHRT_DLPACK_INCLUDE "${folder}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

if(NOT GRAPHRT_DLPACK_INCLUDE)
  # The package's own version number lags behind its header's, so the header decides.
  find_package(dlpack CONFIG QUIET)
  if(TARGET dlpack::dlpack)
    get_target_property(folders dlpack::dlpack INTERFACE_INCLUDE_DIRECTORIES)
    foreach(folder IN LISTS folders)
      keep_if_new_enough("${folder}")
    endforeach()
  endif()
endif()

if(NOT GRAPHRT_DLPACK_INCLUDE)
  find_package(Python COMPONENTS Interpreter QUIET)
  if(Python_Interpreter_FOUND)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -c
              "import importlib.util as u; print(u.find_spec('tvm_ffi').submodule_search_locations[0])"
      OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    keep_if_new_enough("${wheel}/include")
  endif()
endif()

if(NOT EXISTS "${GRAPHRT_DLPACK_INCLUDE}/dlpack/dlpack.h")
  message(FATAL_ERROR
    "graphrt needs dlpack/dlpack.h, version 1.3 or later. Install conda-forge's dlpack and add its "
    "prefix to CMAKE_PREFIX_PATH, or run `pip install apache-tvm-ffi`, or pass "
    "-DGRAPHRT_DLPACK_INCLUDE=<the include folder of a DLPack checkout>.")
endif()

# DLPack is under Apache-2.0, as graphrt is, and its packages carry no separate copy of the text.
set(GRAPHRT_DLPACK_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
