wjit_add_loadable(spectest plugins spectest.c)
