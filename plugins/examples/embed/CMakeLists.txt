# Build with: cmake -B build -DCMAKE_PREFIX_PATH=<where wjit is installed> && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(embed LANGUAGES C)

find_package(wjit REQUIRED)

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE wjit::wjit)
