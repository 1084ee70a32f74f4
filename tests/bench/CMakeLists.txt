# The programs that `./dev bench` runs beside wjit.
add_executable(measure measure.c)
add_custom_target(bench_tools)
add_dependencies(bench_tools product measure wat-translate)

add_executable(call_cost call_cost.c)
target_link_libraries(call_cost PRIVATE wjit_static)
add_dependencies(bench_tools call_cost)

add_executable(compile_rate compile_rate.c)
target_include_directories(compile_rate PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(compile_rate PRIVATE wjit_static wjit_headers)
add_dependencies(bench_tools compile_rate)

# It takes libwjit.so, so that LD_LIBRARY_PATH can give it a release's.
add_executable(instance_cost instance_cost.c)
target_link_libraries(instance_cost PRIVATE wjit_shared)
target_link_options(instance_cost PRIVATE LINKER:--enable-new-dtags)
add_dependencies(bench_tools instance_cost)
