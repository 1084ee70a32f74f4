/* perf's jitdump format: a file of records with each routine's bytes and lines, from which `perf inject --jit` makes an
 * ELF file for each. Times are by CLOCK_MONOTONIC, which `perf record -k mono` uses too. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "core/announce/announce.h"
#include "core/base/clock.h"

enum { MAGIC = 0x4a695444, FORMAT_VERSION = 1, CODE_LOAD = 0, DEBUG_INFO = 2 };

typedef struct file_header {
    uint32_t magic, version, size, machine, padding, process;
    uint64_t ns, flags;
} file_header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static uint64_t routine_count; /* atomic */

/* Returns 0 or an errno. */
static int append(int to, const void *bytes, size_t size) {
    ssize_t written = write(to, bytes, size);
    return written < 0 ? errno : (size_t)written < size ? ENOSPC : 0;
}

/* perf finds the file by its name, on seeing it mapped as code. */
static int create(void) {
    char name[sizeof "jit-2147483647.dump"];
    snprintf(name, sizeof name, "jit-%d.dump", (int)getpid());
    int made = open(name, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (made < 0) return errno;
    file_header header = {MAGIC, FORMAT_VERSION, sizeof header, EM_X86_64, 0, (uint32_t)getpid(), wj_now_ns(), 0};
    int number = append(made, &header, sizeof header);
    if (!number && mmap(NULL, sizeof header, PROT_READ | PROT_EXEC, MAP_PRIVATE, made, 0) == MAP_FAILED) number = errno;
    if (number)
        close(made);
    else
        file = made;
    return number;
}

int open_jitdump(void) {
    pthread_mutex_lock(&lock);
    int number = file < 0 ? create() : 0;
    pthread_mutex_unlock(&lock);
    return number;
}

static uint32_t begin_record(output *out, uint32_t kind) {
    uint32_t start = out->bytes.count;
    put_number(out, kind, 4);
    put_number(out, 0, 4);
    put_number(out, wj_now_ns(), 8);
    return start;
}

static void end_record(output *out, uint32_t start) { patch_number(out, start + 4, out->bytes.count - start); }

static void put_line(output *out, const outline *code, uint32_t code_offset, position source) {
    put_number(out, code->announcement->routine->start + code_offset, 8);
    put_number(out, source.line, 4);
    put_number(out, 0, 4);
    put_string(out, code->files.items[source.file - 1]);
}

/* perf ends the table at its last row, so one more marks the end of the code. */
static void put_lines(output *out, const outline *code) {
    const wj_routine *routine = code->announcement->routine;
    uint32_t record = begin_record(out, DEBUG_INFO), count = 1;
    position last = {.file = 1};
    put_number(out, routine->start, 8);
    uint32_t count_at = out->bytes.count;
    put_number(out, 0, 8);
    for (const row *next = code->rows.items; next < code->rows.items + code->rows.count; next++) {
        if (next->source.file == 0 || next->source.line == 0) continue;
        put_line(out, code, next->code_offset, last = next->source);
        count++;
    }
    put_line(out, code, routine->size, last);
    patch_number(out, count_at, count);
    end_record(out, record);
}

static void put_code(output *out, const wj_announcement *announcement) {
    const wj_routine *routine = announcement->routine;
    uint32_t record = begin_record(out, CODE_LOAD);
    put_number(out, (uint32_t)getpid(), 4);
    put_number(out, (uint32_t)gettid(), 4);
    put_number(out, routine->start, 8); /* where it runs */
    put_number(out, routine->start, 8); /* where it is read from */
    put_number(out, routine->size, 8);
    put_number(out, __atomic_fetch_add(&routine_count, 1, __ATOMIC_RELAXED), 8);
    put_string(out, announcement->title);
    put_bytes(out, (const void *)routine->start, routine->size);
    end_record(out, record);
}

/* One write keeps a routine's two records together, whatever other threads add. */
static void add_records(const outline *code) {
    output out = {.arena = code->arena};
    if (code->files.count) put_lines(&out, code);
    put_code(&out, code->announcement);
    append(file, out.bytes.items, out.bytes.count);
}

void tell_perf(const wj_announcement *announcement) { with_outline(announcement, add_records); }
