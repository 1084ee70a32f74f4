"""Go, Java, Node and Python as hosts. Each checks that it runs on its thread's own stack, and has signal handlers.

tests/runtime/exercise.c does the calling. Each callback calls back in until its depth is 0. There it recovers from a
fault or an overflow of its own, and recurses 500 calls deep.
"""
import os
import shutil
import sys
import unittest
from pathlib import Path

from support import BUILD, ROOT, WjitTest, cached, needs_program

INCLUDE = f"-I{ROOT / 'tests' / 'runtime'}"
LINK = [f"-L{BUILD / 'tests'}", f"-Wl,-rpath,{BUILD / 'tests'}", "-lexercise"]
NODE = shutil.which("node", path=f"{ROOT / 'build' / 'tools' / 'node' / 'bin'}{os.pathsep}{os.environ['PATH']}")

EXPECTED = """descend is in Tier1
the sum is 20160
load is in Tier1
out of bounds memory access
recurse is in Tier1
call stack exhausted
spin is in Tier1
timeout: the time limit has passed
and then 504
"""

GO = """package main

// #include "exercise.h"
// int callback(int);
import "C"
import "runtime"

func count(n int) int { if n == 0 { return 0 }; return count(n-1) + 1 }

var nowhere *int

//export callback
func callback(depth C.int) (result C.int) {
    if depth > 0 { return C.descend(depth - 1) }
    defer func() { recover(); runtime.GC(); result = C.int(count(500)) }()
    return C.int(*nowhere)
}

func run() { C.exercise((*[0]byte)(C.callback)) }

// The first goroutine keeps the main thread, so the second gets another.
func init() { runtime.LockOSThread() }
func main() { run(); done := make(chan bool); go func() { run(); done <- true }(); <-done }
"""

JAVA = """public class Host {
    static native void exercise();
    static native int descend(int depth);
    static int[] nowhere;
    static int count(int n) { return n == 0 ? 0 : count(n - 1) + 1; }
    static int callback(int depth) {
        if (depth > 0) return descend(depth - 1);
        try { return nowhere.length; } catch (NullPointerException expected) {}
        try { return count(-1); } catch (StackOverflowError expected) { return count(500); }
    }
    public static void main(String[] words) { System.load(words[0]); exercise(); }
}"""

JAVA_GLUE = """#include <jni.h>
#include "exercise.h"
static JNIEnv *java;
static jclass host;
static int callback(int depth) {
    return (*java)->CallStaticIntMethod(java, host, (*java)->GetStaticMethodID(java, host, "callback", "(I)I"), depth);
}
JNIEXPORT void Java_Host_exercise(JNIEnv *env, jclass class) { java = env; host = class; exercise(callback); }
JNIEXPORT jint Java_Host_descend(JNIEnv *env, jclass class, jint depth) { return descend(depth); }
"""

JAVASCRIPT = """const host = require("./host.node");
const count = n => n == 0 ? 0 : count(n - 1) + 1;
host.exercise(depth => {
    if (depth > 0) return host.descend(depth - 1);
    try { return count(-1); } catch { return count(500); }
});"""

NODE_GLUE = """#include <node/node_api.h>
#include "exercise.h"
static napi_env node;
static napi_value function;
static napi_value boxed(int number) { napi_value value; napi_create_int32(node, number, &value); return value; }
static int unboxed(napi_value value) { int number = -1; napi_get_value_int32(node, value, &number); return number; }
static napi_value argument(napi_callback_info info) {
    napi_value value;
    napi_get_cb_info(node, info, &(size_t){1}, &value, NULL, NULL);
    return value;
}
static int callback(int depth) {
    napi_value value = boxed(depth);
    return napi_call_function(node, function, function, 1, &value, &value) == napi_ok ? unboxed(value) : -1;
}
static napi_value run(napi_env env, napi_callback_info info) {
    function = argument(info);
    exercise(callback);
    return NULL;
}
static napi_value down(napi_env env, napi_callback_info info) { return boxed(descend(unboxed(argument(info)))); }
NAPI_MODULE_INIT() {
    node = env;
    napi_define_properties(env, exports, 2, (napi_property_descriptor[]){{"exercise", 0, run}, {"descend", 0, down}});
    return exports;
}"""

PYTHON = """import ctypes, sys, threading
library = ctypes.CDLL(sys.argv[1])
def count(n): return n and count(n - 1) + 1
@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)
def callback(depth):
    if depth > 0: return library.descend(depth - 1)
    try: return count(-1)
    except RecursionError: return count(500)
library.exercise(callback)
threading.Thread(target=library.exercise, args=[callback]).start()
"""


@unittest.skipIf("-fsanitize" in cached("CMAKE_C_FLAGS"), "not applicable: these hosts are built with no sanitizer")
class LanguageTest(WjitTest):
    def glue(self, name, source, *flags):
        self.command(cached("CMAKE_C_COMPILER"), "-shared", "-fPIC", self.write("glue.c", source), "-o", name, INCLUDE,
                     *flags, *LINK)
        return self.folder / name

    @needs_program("go")
    def test_go(self):
        self.command("go", "build", "-o", "host", self.write("host.go", GO), timeout=500,
                     env={"CGO_ENABLED": "1", "CC": cached("CMAKE_C_COMPILER"), "CGO_CFLAGS": INCLUDE,
                          "CGO_LDFLAGS": " ".join(LINK), "GOCACHE": str(BUILD / "tests" / "go-cache")})
        self.assertEqual(self.command("./host").stdout, 2 * EXPECTED)

    @needs_program("javac")
    def test_java(self):
        kit = Path(shutil.which("javac")).resolve().parents[1]
        glue = self.glue("host.so", JAVA_GLUE, f"-I{kit / 'include'}", f"-I{kit / 'include' / 'linux'}")
        self.assertEqual(self.command(kit / "bin" / "java", self.write("Host.java", JAVA), glue).stdout, EXPECTED)

    def test_node(self):
        headers = NODE and Path(NODE).resolve().parents[1] / "include"
        if not headers or not (headers / "node" / "node_api.h").exists():
            self.skipTest("there is no node with its headers; ./dev test-tools installs one")
        self.glue("host.node", NODE_GLUE, f"-I{headers}")
        self.assertEqual(self.command(NODE, self.write("host.js", JAVASCRIPT)).stdout, EXPECTED)

    def test_python(self):
        result = self.command(sys.executable, self.write("host.py", PYTHON), BUILD / "tests" / "libexercise.so")
        self.assertEqual(result.stdout, 2 * EXPECTED)
