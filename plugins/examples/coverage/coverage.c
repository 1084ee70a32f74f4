/* A backend that tells which functions and blocks ran. It puts a hook at the start of each block, leaves the compiling
 * to the stock backend of its tier, and writes the counts at the end of the run:
 *
 *     wjit --tier0 coverage.so --backend-option coverage.file=counts.txt app.wasm
 *
 * It counts no calls or loops, so a function that it has taken never moves on to a tier that would not tell it. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include <wjit/edit.h>
#include <wjit/helpers.h>

typedef struct block {
    uint32_t offset; /* in the module */
    uint64_t count;  /* atomic */
} block;

typedef struct function {
    wj_hook hook;
    struct function *next;
    char *name;
    uint32_t block_count;
    block *blocks;
} function;

/* One for each engine. It outlives the modules. */
typedef struct coverage {
    const char *path;
    pthread_mutex_t lock;
    function *first, **end;
    char failure[1024];
} coverage;

static wj_status count_block(wj_hook *hook, wj_thread *thread, wj_instance *instance, uint64_t index) {
    (void)thread, (void)instance;
    __atomic_fetch_add(&((function *)hook)->blocks[index].count, 1, __ATOMIC_RELAXED);
    return WJ_RETURNED;
}

static void add_hook(wj_editor *editor, void *data) {
    function *counted = data;
    if (!editor->starts_block) return;
    counted->blocks[editor->block].offset = editor->source->insts[editor->next].offset;
    wj_edit_hook(editor, &counted->hook, wj_edit_constant(editor, WJ_I64, editor->block));
}

typedef struct compilation {
    wj_arena arena;
    wj_request *request;
    function *counted;
    bool compiled;
} compilation;

static void edit_and_delegate(void *data) {
    compilation *c = data;
    wj_ir edited = wj_edit(&c->arena, c->request->ir, add_hook, c->counted);
    c->compiled = c->request->host->delegate(c->request, &edited);
}

static void free_function(function *counted) {
    if (!counted) return;
    free(counted->name);
    free(counted->blocks);
    free(counted);
}

static function *new_function(wj_request *request) {
    function *made = malloc(sizeof *made);
    if (!made) return NULL;
    *made = (function){.hook = {count_block},
                       .name = strdup(request->host->function_name(request, request->ir->function)),
                       .block_count = request->ir->block_count,
                       .blocks = calloc(request->ir->block_count, sizeof(block))};
    if (made->name && made->blocks) return made;
    free_function(made);
    return NULL;
}

static bool compile(wj_request *request) {
    compilation c = {.request = request, .counted = new_function(request)};
    bool had_memory = c.counted && wj_arena_run(&c.arena, edit_and_delegate, &c);
    wj_arena_free(&c.arena);
    if (!c.compiled) {
        free_function(c.counted);
        return had_memory ? false : request->host->postpone(request, "out of memory");
    }
    coverage *all = request->state;
    pthread_mutex_lock(&all->lock);
    *all->end = c.counted;
    all->end = &c.counted->next;
    pthread_mutex_unlock(&all->lock);
    return true;
}

static const char *start(const char *const *options, void **state) {
    coverage *all = *state = calloc(1, sizeof *all);
    if (!all) return "out of memory";
    const char *path = wj_find_option(options, "coverage.file");
    all->path = path ? path : "coverage.txt";
    all->end = &all->first;
    pthread_mutex_init(&all->lock, NULL);
    return NULL;
}

static uint64_t count_of(const block *counted) { return __atomic_load_n(&counted->count, __ATOMIC_RELAXED); }

static void write_function(FILE *file, const function *counted) {
    uint32_t ran = 0;
    for (uint32_t i = 0; i < counted->block_count; i++) ran += count_of(&counted->blocks[i]) > 0;
    fprintf(file, "%s: %u of %u blocks\n", counted->name, ran, counted->block_count);
    for (uint32_t i = 0; i < counted->block_count; i++)
        fprintf(file, "  0x%x %" PRIu64 "\n", counted->blocks[i].offset, count_of(&counted->blocks[i]));
}

static const char *finish(void *state) {
    coverage *all = state;
    FILE *file = fopen(all->path, "we");
    if (file) {
        pthread_mutex_lock(&all->lock);
        for (const function *counted = all->first; counted; counted = counted->next) write_function(file, counted);
        pthread_mutex_unlock(&all->lock);
        bool is_whole = !ferror(file);
        if (fclose(file) == 0 && is_whole) return NULL;
    }
    snprintf(all->failure, sizeof all->failure, "cannot write %s: %s", all->path, strerror(errno));
    return all->failure;
}

static void stop(void *state) {
    coverage *all = state;
    for (function *counted = all->first, *next = NULL; counted; counted = next) {
        next = counted->next;
        free_function(counted);
    }
    pthread_mutex_destroy(&all->lock);
    free(all);
}

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = "coverage",
    .version = "1.0",
    .tiers = 1 << WJ_TIER0 | 1 << WJ_TIER1,
    .abilities = WJ_CAN_COLLECT | WJ_CAN_SHARE | WJ_CAN_DROP_IR,
    .compile = compile,
    .options = (const char *const[]){"coverage.file", NULL},
    .wraps = WJ_STOCK_BACKEND,
    .start = start,
    .finish = finish,
    .stop = stop,
};
