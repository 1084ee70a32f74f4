target_sources(wjit_objects PRIVATE load.c)
