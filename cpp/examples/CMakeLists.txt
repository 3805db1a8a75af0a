# A project of its own, which uses an installed sparsetomo:
#   cmake -S cpp/examples -B build-example -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(sparsetomo_example LANGUAGES CXX)

find_package(sparsetomo 0.1 REQUIRED)

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE sparsetomo::sparsetomo)
