;; An exception outlives many collections wherever a module can hold it. Freed ones would soon be reused, and show
;; another number.

(module $keeper
  (tag $number (export "number") (param i32))
  (tag $box (param v128 exnref))
  (global $kept (export "kept") (mut exnref) (ref.null exn))
  (table $shelf (export "shelf") i64 1 exnref)

  (func $make (export "make") (param i32) (result exnref)
    (block (result exnref) (try_table (catch_all_ref 0) (throw $number (local.get 0))) (unreachable)))
  (func $read (export "read") (param exnref) (result i32)
    (block (result i32) (try_table (catch $number 0) (throw_ref (local.get 0))) (unreachable)))
  (func $churn (export "churn") (local $i i32)
    (loop $next
      (drop (call $make (i32.const -1)))
      (br_if $next (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 10_000)))))
  (func $wrap (param exnref) (result exnref)
    (block (result exnref) (try_table (catch_all_ref 0) (throw $box (v128.const i64x2 1 2) (local.get 0))) (unreachable)))
  (func $unwrap (param exnref) (result exnref)
    (block (result v128 exnref) (try_table (catch $box 0) (throw_ref (local.get 0))) (unreachable))
    (return))

  (func (export "store")
    (global.set $kept (call $wrap (call $wrap (call $make (i32.const 1)))))
    (table.set $shelf (i64.const 0) (call $make (i32.const 20)))
    (drop (table.grow $shelf (call $wrap (call $make (i32.const 300))) (i64.const 100))))
  (func (export "fetch") (result i32)
    (i32.add (call $read (call $unwrap (call $unwrap (global.get $kept))))
      (i32.add (call $read (table.get $shelf (i64.const 0))) (call $read (call $unwrap (table.get $shelf (i64.const 100)))))))

  ;; Each link is the only way to the one before, even while the next is being made.
  (func (export "chain") (param $n i32) (result i32) (local $i i32) (local $last exnref)
    (local.set $last (call $make (i32.const 7)))
    (loop $next
      (local.set $last (call $wrap (local.get $last)))
      (br_if $next (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
    (loop $next
      (local.set $last (call $unwrap (local.get $last)))
      (br_if $next (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))
    (call $read (local.get $last))))
(register "keeper")

(invoke "store")
(invoke "churn")
(assert_return (invoke "fetch") (i32.const 321))
(assert_return (invoke "chain" (i32.const 10_000)) (i32.const 7))

(module
  (import "keeper" "number" (tag $number (param i32)))
  (import "keeper" "make" (func $make (param i32) (result exnref)))
  (import "keeper" "read" (func $read (param exnref) (result i32)))
  (import "keeper" "churn" (func $churn))

  ;; More than the registers that a call preserves, and one on the operand stack.
  (func (export "locals") (result i32) (local exnref exnref exnref exnref exnref exnref exnref exnref)
    (local.set 0 (call $make (i32.const 1))) (local.set 1 (call $make (i32.const 2)))
    (local.set 2 (call $make (i32.const 4))) (local.set 3 (call $make (i32.const 8)))
    (local.set 4 (call $make (i32.const 16))) (local.set 5 (call $make (i32.const 32)))
    (local.set 6 (call $make (i32.const 64))) (local.set 7 (call $make (i32.const 128)))
    (call $make (i32.const 256)) (call $churn) (call $read)
    (i32.add (call $read (local.get 0))) (i32.add (call $read (local.get 1)))
    (i32.add (call $read (local.get 2))) (i32.add (call $read (local.get 3)))
    (i32.add (call $read (local.get 4))) (i32.add (call $read (local.get 5)))
    (i32.add (call $read (local.get 6))) (i32.add (call $read (local.get 7))))

  (func $frames (export "frames") (param $depth i32) (result i32)
    (if (i32.eqz (local.get $depth)) (then (call $churn) (return (i32.const 0))))
    (call $make (local.get $depth))
    (local.set $depth (call $frames (i32.sub (local.get $depth) (i32.const 1))))
    (i32.add (call $read) (local.get $depth)))

  (func $pass (param $n i32) (param i64 i64 i64 i64 i64 i64) (param $held exnref) (result i32)
    (if (i32.eqz (local.get $n)) (then (return_call $read (local.get $held))))
    (drop (call $make (i32.const -1)))
    (return_call $pass (i32.sub (local.get $n) (i32.const 1))
      (local.get 2) (local.get 3) (local.get 4) (local.get 5) (local.get 6) (local.get 1) (local.get $held)))
  (func (export "arguments") (result i32)
    (return_call $pass (i32.const 10_000)
      (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (call $make (i32.const 5))))

  (func (export "legacy") (result i32)
    (try (result i32)
      (do (try (do (throw $number (i32.const 9))) (catch_all (call $churn) (rethrow 0))) (i32.const 0))
      (catch $number))))

(assert_return (invoke "locals") (i32.const 511))
(assert_return (invoke "frames" (i32.const 2000)) (i32.const 2_001_000))
(assert_return (invoke "arguments") (i32.const 5))
(assert_return (invoke "legacy") (i32.const 9))
