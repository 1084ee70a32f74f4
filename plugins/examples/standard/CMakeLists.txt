# Build with: cmake -B build -DCMAKE_PREFIX_PATH=<where wjit is installed> && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(standard LANGUAGES C)

find_package(wjit REQUIRED)

add_executable(standard standard.c)
target_link_libraries(standard PRIVATE wjit::wasm)
