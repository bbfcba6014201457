find_package(GTest REQUIRED)
include_directories(.)

# Tests of the public interface link the library as a user does.
file(GLOB_RECURSE public_tests CONFIGURE_DEPENDS *_test.cc)
file(GLOB_RECURSE internal_tests CONFIGURE_DEPENDS *_internal_test.cc)
list(REMOVE_ITEM public_tests ${internal_tests})
add_executable(public_tests ${public_tests})
target_link_libraries(public_tests PRIVATE graphrt::graphrt GTest::gtest_main)
target_compile_definitions(public_tests PRIVATE GRT_FUZZ_INPUTS="${PROJECT_SOURCE_DIR}/tests/fuzz")
add_test(NAME public COMMAND public_tests)

# The others link its objects, to reach what it hides.
add_executable(internal_tests ${internal_tests} $<TARGET_OBJECTS:graphrt_objects> ${simd_objects})
target_link_libraries(internal_tests PRIVATE graphrt_internal GTest::gtest_main)
add_test(NAME internal COMMAND internal_tests)
set_tests_properties(public internal PROPERTIES ENVIRONMENT OMP_NUM_THREADS=3)

add_test(NAME simd_shares_no_code
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_simd_objects.sh ${CMAKE_NM} ${simd_objects}
         COMMAND_EXPAND_LISTS)
