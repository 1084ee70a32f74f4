add_library(wjit_inspect STATIC component.c features.c module.c sheet.c
            $<IF:${WJIT_HAS_JANSSON},json.c,without_jansson.c>)
target_link_libraries(wjit_inspect PUBLIC wjit_static)
