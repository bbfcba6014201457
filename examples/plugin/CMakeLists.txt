# cmake -S . -B build -DCMAKE_PREFIX_PATH="$(python -c 'import graphrt; print(graphrt.cmake_prefix_path())')"
cmake_minimum_required(VERSION 3.22)
project(graphrt_example_plugins C CXX)

find_package(graphrt REQUIRED)

add_library(normalise MODULE normalise.cc)
target_compile_features(normalise PRIVATE cxx_std_17)
target_link_libraries(normalise PRIVATE graphrt::stable)

add_library(count_positive MODULE count_positive.c)
target_link_libraries(count_positive PRIVATE graphrt::stable)
