# dmlc-core's headers, for DGL's files. Nothing links to its library.
if(GRAPHRT_DMLC)
  find_path(GRAPHRT_DMLC_INCLUDE dmlc/io.h HINTS $ENV{CONDA_PREFIX}/include)
endif()
file(GLOB dmlc_sources CONFIGURE_DEPENDS src/io/dgl/*.cc)
list(FILTER dmlc_sources EXCLUDE REGEX /funcs.cc$)
if(GRAPHRT_DMLC AND GRAPHRT_DMLC_INCLUDE)
  set(with_dmlc 1)
  # Through a link of its own, so that nothing else in that folder hides the compiler's headers.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/dmlc)
  file(CREATE_LINK ${GRAPHRT_DMLC_INCLUDE}/dmlc ${PROJECT_BINARY_DIR}/dmlc/dmlc SYMBOLIC)
  # Its serializer uses std::is_pod, which Clang reports even from a system header.
  set_property(SOURCE ${dmlc_sources} APPEND PROPERTY COMPILE_OPTIONS
               -isystem${PROJECT_BINARY_DIR}/dmlc -Wno-deprecated-declarations)
else()
  set(with_dmlc 0)
  message(STATUS "Without dmlc-core, graphrt will not read or write DGL's files.")
  list(REMOVE_ITEM sources ${dmlc_sources})
endif()
set_property(SOURCE src/io/dgl/funcs.cc src/runtime/build_info.cc APPEND PROPERTY
             COMPILE_DEFINITIONS GRT_WITH_DMLC=${with_dmlc})
