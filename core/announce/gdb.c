/* gdb's interface for JITs: a list of ELF files in memory, and a function on which gdb sets a breakpoint to hear of
 * each change. The names of those two, and the layouts, are gdb's. */
#include <pthread.h>

#include "core/announce/announce.h"

enum { JIT_REGISTER = 1, JIT_UNREGISTER = 2 };

typedef struct jit_entry {
    struct jit_entry *next, *previous;
    const uint8_t *file;
    uint64_t file_size;
    /* gdb reads no further. */
    const wj_module_info *module;
    uint8_t bytes[];
} jit_entry;

typedef struct jit_descriptor {
    uint32_t version, action;
    jit_entry *changed, *first;
} jit_descriptor;

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming) */
WJ_EXPORT jit_descriptor __jit_debug_descriptor = {.version = 1};
WJ_EXPORT void __jit_debug_register_code(void);
__attribute__((noinline)) void __jit_debug_register_code(void) { __asm__ volatile("" ::: "memory"); }
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void notify(uint32_t action, jit_entry *entry) {
    __jit_debug_descriptor.action = action;
    __jit_debug_descriptor.changed = entry;
    __jit_debug_register_code();
}

static void add_entry(const outline *code) {
    output file = {.arena = code->arena};
    write_elf(&file, code);
    jit_entry *entry = malloc(sizeof *entry + file.bytes.count);
    if (!entry) return;
    *entry = (jit_entry){
        .file = entry->bytes, .file_size = file.bytes.count, .module = code->announcement->routine->function->module};
    memcpy(entry->bytes, file.bytes.items, file.bytes.count);
    pthread_mutex_lock(&lock);
    entry->next = __jit_debug_descriptor.first;
    if (entry->next) entry->next->previous = entry;
    __jit_debug_descriptor.first = entry;
    notify(JIT_REGISTER, entry);
    pthread_mutex_unlock(&lock);
}

void tell_gdb(const wj_announcement *announcement) { with_outline(announcement, add_entry); }

void withdraw_from_gdb(const wj_module_info *module) {
    pthread_mutex_lock(&lock);
    for (jit_entry *entry = __jit_debug_descriptor.first, *next; entry; entry = next) {
        next = entry->next;
        if (entry->module != module) continue;
        *(entry->previous ? &entry->previous->next : &__jit_debug_descriptor.first) = next;
        if (next) next->previous = entry->previous;
        notify(JIT_UNREGISTER, entry);
        free(entry);
    }
    pthread_mutex_unlock(&lock);
}
