cmake_minimum_required(VERSION 3.20)
project(coverage LANGUAGES C)

if(NOT TARGET wjit::headers)
    find_package(wjit REQUIRED)
endif()

add_library(coverage MODULE coverage.c)
target_link_libraries(coverage PRIVATE wjit::headers)
set_target_properties(coverage PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
