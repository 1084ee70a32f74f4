# Linked statically with the core, since loading one more library would add to every start.
add_executable(wjit
    backends.c
    cache.c
    commands.c
    component.c
    environment.c
    folders.c
    help.c
    main.c
    messages.c
    modules.c
    option_table.c
    options.c
    outputs.c
    profiles.c
    quantities.c
    run.c
    scripts.c
    stopping.c
    threads.c
    values.c
    wasmtime.c)
target_include_directories(wjit PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(wjit PRIVATE WJIT_HAS_LIBIBERTY=${WJIT_HAS_LIBIBERTY})
target_link_libraries(wjit PRIVATE wjit_inspect wjit_report wjit_wast wjit_wave wjit_static wjit_headers)
add_dependencies(product wjit)
