/* A library that another language's runtime loads, to be wjit's host. */
#ifndef WJIT_TESTS_RUNTIME_EXERCISE_H
#define WJIT_TESTS_RUNTIME_EXERCISE_H

/* Calls a guest that calls `callback`, through every tier, and has it trap in each way that takes a signal. Prints what
 * happens. */
void exercise(int (*callback)(int depth));

/* For the callback to call back in. The guest gives one more than `callback(depth)`. */
int descend(int depth);

#endif
