target_sources(wjit_objects PRIVATE call.c check.c component.c decode.c decode_canon.c decode_core.c decode_externs.c
                                    decode_types.c decoder.c handles.c instantiate.c lift.c link.c lower.c map.c
                                    match.c names.c print.c signature.c store.c type.c visibility.c)

# Values as text, for the command and the scripts.
add_library(wjit_wave STATIC wave_read.c wave_write.c)
target_link_libraries(wjit_wave PUBLIC wjit_static)
