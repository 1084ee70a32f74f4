cmake_minimum_required(VERSION 3.20)
project(host-plugin LANGUAGES C)

if(NOT TARGET wjit::headers)
    find_package(wjit REQUIRED)
endif()

add_library(host-plugin MODULE host_plugin.c)
target_link_libraries(host-plugin PRIVATE wjit::headers)
set_target_properties(host-plugin PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
