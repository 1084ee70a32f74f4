cmake_minimum_required(VERSION 3.20)
project(reference LANGUAGES C)

if(NOT TARGET wjit::headers)
    find_package(wjit REQUIRED)
endif()

add_library(reference MODULE arithmetic.c atomics.c reference.c)
target_link_libraries(reference PRIVATE wjit::headers m)
set_target_properties(reference PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
