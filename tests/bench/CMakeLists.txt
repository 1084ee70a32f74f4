# The programs that `./dev bench` runs beside wjit.
add_executable(measure measure.c)
add_custom_target(bench_tools)
add_dependencies(bench_tools product measure)

add_executable(call_cost call_cost.c)
target_link_libraries(call_cost PRIVATE wjit_static)
add_dependencies(bench_tools call_cost)

add_executable(compile_rate compile_rate.c)
target_include_directories(compile_rate PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(compile_rate PRIVATE wjit_static wjit_headers)
add_dependencies(bench_tools compile_rate)
