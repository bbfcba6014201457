# Only the readers report coverage. They are optimised a little, for more runs a second.
file(GLOB_RECURSE io_sources ${PROJECT_SOURCE_DIR}/src/io/*.cc)
set_property(SOURCE ${io_sources} TARGET_DIRECTORY graphrt_objects APPEND PROPERTY
             COMPILE_OPTIONS -O1 -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS)

foreach(name text dgl)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc $<TARGET_OBJECTS:graphrt_objects> ${simd_objects})
  target_link_libraries(${name}_fuzzer PRIVATE graphrt_internal)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()
