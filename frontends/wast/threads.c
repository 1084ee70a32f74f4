/* The commands `thread` and `wait`. A thread is a script of its own, with its own store and names. It ends before the
 * script that started it does, so the instances that it was shown outlive it. */
#include <pthread.h>
#include <stdlib.h>

#include "frontends/wast/script.h"

enum { MOST_THREADS = 256 }; /* of one file, that nobody has waited for */

struct wast_thread {
    wast_script script;
    wat_lexer commands;
    wj_name name; /* in the source */
    pthread_t id;
    bool has_started;
    wast_thread *earlier;
};

static void *run(void *data) {
    wast_thread *thread = data;
    wast_run_commands(&thread->script, thread->commands);
    return NULL;
}

/* It is listed at once, so that it is freed even if the command fails. */
static wast_thread *add_thread(wast_script *script) {
    bool has_room = __atomic_add_fetch(&script->file->thread_count, 1, __ATOMIC_RELAXED) <= MOST_THREADS;
    wast_thread *thread = has_room ? malloc(sizeof *thread) : NULL;
    if (!thread) {
        __atomic_sub_fetch(&script->file->thread_count, 1, __ATOMIC_RELAXED);
        if (has_room) wj_arena_abandon(&script->reader.arena);
        wast_fail(script, "too many threads: wjit's limit is %d that nobody has waited for", MOST_THREADS);
    }
    *thread = (wast_thread){.script = {.file = script->file, .engine = script->engine, .source = script->source},
                            .earlier = script->threads};
    return script->threads = thread;
}

void wast_run_thread(wast_script *script) {
    wat_reader *reader = &script->reader;
    wast_thread *thread = add_thread(script);
    uint32_t start = reader->token.position;
    if (reader->token.kind == WAT_ID) thread->name = wat_text(reader, reader->token);
    wat_accept_id(reader);
    while (wat_accept_form(reader, "shared")) {
        while (wat_accept_form(reader, "module")) {
            wast_share_instance(script, &thread->script);
            wat_expect_close(reader);
        }
        wat_expect_close(reader);
    }
    thread->commands = (wat_lexer){.text = script->source.text, .position = reader->token.position};
    while (reader->token.kind == WAT_OPEN) {
        wat_advance(reader);
        wat_skip_form(reader, start);
    }
    thread->commands.end = reader->token.position;
    wat_expect_close(reader);

    script->outcome = wast_open(&thread->script);
    wast_require_success(script);
    int problem = pthread_create(&thread->id, NULL, run, thread);
    thread->has_started = problem == 0;
    if (problem) wast_fail(script, "cannot start a thread: %s", strerror(problem));
}

/* Takes it off its list, and counts its commands with the script's. */
static void finish(wast_script *script, wast_thread **link) {
    wast_thread *thread = *link;
    if (thread->has_started) pthread_join(thread->id, NULL);
    script->totals.passed += thread->script.totals.passed;
    script->totals.failed += thread->script.totals.failed;
    script->totals.skipped += thread->script.totals.skipped;
    *link = thread->earlier;
    wast_close(&thread->script);
    free(thread);
    __atomic_sub_fetch(&script->file->thread_count, 1, __ATOMIC_RELAXED);
}

static bool is_named(const wast_thread *thread, wj_name name) {
    return thread->name.size == name.size && memcmp(thread->name.bytes, name.bytes, name.size) == 0;
}

void wast_run_wait(wast_script *script) {
    wat_reader *reader = &script->reader;
    if (reader->token.kind != WAT_ID) wat_fail_expected(reader, "a thread's name");
    wj_name name = wat_text(reader, reader->token);
    wat_advance(reader);
    wat_expect_close(reader);
    wast_thread **link = &script->threads;
    while (*link && !is_named(*link, name)) link = &(*link)->earlier;
    char shown[WAT_SHOWN_NAME];
    if (!*link) wast_fail(script, "unknown thread %s", wj_name_escape(name, shown, sizeof shown));
    finish(script, link);
}

void wast_wait_for_all(wast_script *script) {
    while (script->threads) finish(script, &script->threads);
}
