/* Constant expressions. */
#ifndef WJIT_CORE_CONSTANT_H
#define WJIT_CORE_CONSTANT_H

#include "core/objects/module.h"

/* The bits of an i32, i64, f32 or f64, zero-extended. Returns false without memory, or if `instance` is NULL and the
 * value depends on one. */
bool wj_constant_number(const wj_module *module, const wj_instance *instance, wj_const_expr expression, uint64_t *bits);

/* An integer add, sub or mul. */
uint64_t wj_constant_combine(uint32_t op, uint64_t left, uint64_t right);

/* Any objects of the expression have been made: see constant_objects.h. */
void *wj_constant_reference(const wj_instance *instance, wj_const_expr expression);

/* Any type. Returns false without memory. */
bool wj_constant_value(const wj_instance *instance, wj_const_expr expression, wj_type type, wj_slot *value);

#endif
