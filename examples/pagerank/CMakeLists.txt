# cmake -S . -B build -DCMAKE_PREFIX_PATH=<where graphrt is installed>
cmake_minimum_required(VERSION 3.22)
project(graphrt_example_pagerank CXX)

find_package(graphrt REQUIRED)

add_executable(pagerank pagerank.cc)
target_link_libraries(pagerank PRIVATE graphrt::graphrt)
