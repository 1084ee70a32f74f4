;; A guest for server.c. It answers in capitals; but it never ends if the request starts with "*", and takes all the
;; memory that it can if it starts with "+".
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\10\00\00\00\00\04\00\00") ;; an iovec: 1,024 bytes at 16

  (func $capitalize (param $at i32) (local $letter i32)
    (local.set $letter (i32.load8_u (local.get $at)))
    (if (i32.lt_u (i32.sub (local.get $letter) (i32.const 97)) (i32.const 26))
      (then (i32.store8 (local.get $at) (i32.sub (local.get $letter) (i32.const 32))))))

  (func (export "_start") (local $i i32)
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
    (loop (br_if 0 (i32.eq (i32.load8_u (i32.const 16)) (i32.const 42))))
    (if (i32.eq (i32.load8_u (i32.const 16)) (i32.const 43))
      (then (loop (br_if 0 (i32.ge_s (memory.grow (i32.const 1)) (i32.const 0)))) (unreachable)))
    (loop
      (call $capitalize (i32.add (local.get $i) (i32.const 16)))
      (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.load (i32.const 4)))))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))
