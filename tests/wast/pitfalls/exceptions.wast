;; Exceptions pass through frames of any tier, and through calls that were inlined, and each local keeps the value that
;; it had at the throw.

(module
  (tag $odd (param i32 v128 f64))
  (tag $other)
  (func $leaf (param i32) (result i32)
    (if (i32.and (local.get 0) (i32.const 1)) (then (throw $odd (local.get 0) (v128.const i32x4 0 0 0 2) (f64.const 3))))
    (local.get 0))
  (func $middle (param i32) (result i32)
    (block (try_table (catch $other 0) (return (i32.add (call $leaf (local.get 0)) (i32.const 1)))))
    (unreachable))

  ;; An even round adds i + 1 + 100, and an odd one i + 2 + 3 + 10.
  (func (export "table") (param $n i32) (result i32) (local $i i32) (local $sum i32) (local $stage i32) (local $f i32)
    (loop $next
      (local.get $sum)
      (block $done (result i32)
        (block $caught (result i32 v128 f64)
          (try_table (catch $odd $caught)
            (local.set $stage (i32.const 10))
            (call $middle (local.get $i))
            (local.set $stage (i32.const 100))
            (br $done))
          (unreachable))
        (local.set $f (i32.trunc_f64_s))
        (i32.add (i32.add (i32x4.extract_lane 3) (local.get $f))))
      (local.set $sum (i32.add (i32.add (local.get $stage))))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
    (local.get $sum))

  ;; The loop is entered with a caught exception live, for the rethrow after it.
  (func (export "legacy") (param $n i32) (result i32) (local $sum i32)
    (try (result i32)
      (do
        (try (do (drop (call $leaf (i32.const 7))))
          (catch_all
            (loop $next
              (try (do (try (do (drop (call $leaf (local.get $n)))) (delegate 0)))
                (catch_all (local.set $sum (i32.add (local.get $sum) (i32.const 1)))))
              (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
            (rethrow 0)))
        (i32.const -1))
      (catch $odd (drop) (drop) (i32.add (local.get $sum)))))

  (func (export "tail call leaves the try") (result i32)
    (block (try_table (catch_all 0) (return_call $leaf (i32.const 1))))
    (i32.const 0))
  (func (export "null") (block (try_table (catch_all 0) (throw_ref (ref.null exn))))))

(assert_return (invoke "table" (i32.const 2)) (i32.const 117))
(assert_return (invoke "table" (i32.const 20_000)) (i32.const 201_150_000))
(assert_return (invoke "legacy" (i32.const 20_000)) (i32.const 10_007))
(assert_exception (invoke "tail call leaves the try"))
(assert_trap (invoke "null") "null exception reference")

(module (func $deep (export "deep") (try (do (call $deep)) (catch_all))))
(assert_exhaustion (invoke "deep") "call stack exhausted")
