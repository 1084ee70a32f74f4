cmake_minimum_required(VERSION 3.20)
project(mini-jit LANGUAGES C)

if(NOT TARGET wjit::headers)
    find_package(wjit REQUIRED)
endif()

add_library(mini-jit MODULE mini_jit.c)
target_link_libraries(mini-jit PRIVATE wjit::headers)
set_target_properties(mini-jit PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
