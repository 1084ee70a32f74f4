# Build with: cmake -B build -DCMAKE_PREFIX_PATH=<where wjit is installed> && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(server LANGUAGES C)

find_package(wjit REQUIRED)
find_package(Threads REQUIRED)

add_executable(server server.c)
target_link_libraries(server PRIVATE wjit::wjit Threads::Threads)
