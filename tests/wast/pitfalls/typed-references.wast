;; A type is its structure, whatever its index in each module. Nullability is part of it.

(module
  (type $leaf (func (result i32)))
  (type $apply (func (param (ref $leaf)) (result i32)))
  (func $apply (export "apply") (type $apply) (return_call_ref $leaf (local.get 0)))
  (table (export "table") funcref (elem $apply))
  (global (export "constant") (ref $apply) (ref.func $apply))
  (global (export "variable") (mut (ref $apply)) (ref.func $apply))
  (global (export "nothing") nullfuncref (ref.null nofunc))
  (tag (export "tag") (param (ref $leaf))))
(register "first")

(module
  (type $other (func (result i64)))
  (type $leaf (func (result i32)))
  (type $twin (func (result i32)))
  (type $apply (func (param (ref $twin)) (result i32)))
  (import "first" "apply" (func (type $apply)))
  (import "first" "table" (table 1 funcref))
  (import "first" "constant" (global $constant (ref null $apply)))
  (import "first" "nothing" (global $nothing (ref null $leaf)))
  (import "first" "tag" (tag $tag (param (ref $twin))))
  (func $seven (type $leaf) (i32.const 7))
  (elem declare func $seven)
  (func (export "same") (result i32) (call_indirect (type $apply) (ref.func $seven) (i32.const 0)))
  (func (export "nullable") (result i32)
    (call_indirect (param (ref null $leaf)) (result i32) (ref.func $seven) (i32.const 0)))
  (func (export "untyped") (result i32) (call_indirect (param (ref func)) (result i32) (ref.func $seven) (i32.const 0)))
  (func (export "global") (result i32) (call_ref $apply (ref.func $seven) (global.get $constant)))
  (func (export "null") (result i32) (call_ref $leaf (global.get $nothing)))

  ;; A local with no default is live where the loop changes tier, and across a throw.
  (func (export "local") (param $n i32) (result i32) (local $callee (ref $leaf)) (local $sum i32)
    (local.set $callee (ref.func $seven))
    (loop $next
      (local.set $callee
        (block (result (ref $leaf)) (try_table (catch $tag 0) (throw $tag (local.get $callee))) (unreachable)))
      (local.set $sum (i32.add (local.get $sum) (call_ref $leaf (local.get $callee))))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))

(assert_return (invoke "same") (i32.const 7))
(assert_trap (invoke "nullable") "indirect call type mismatch")
(assert_trap (invoke "untyped") "indirect call type mismatch")
(assert_return (invoke "global") (i32.const 7))
(assert_trap (invoke "null") "null function")
(assert_return (invoke "local" (i32.const 10_000)) (i32.const 70_000))

(assert_unlinkable (module (type (func (result i64))) (import "first" "apply" (func (param (ref 0)) (result i32))))
  "incompatible import type")
(assert_unlinkable (module (import "first" "variable" (global (mut funcref)))) "incompatible import type")
(assert_unlinkable (module (import "first" "nothing" (global (ref func)))) "incompatible import type")
(assert_unlinkable (module (import "first" "tag" (tag (param funcref)))) "incompatible import type")

;; The throw may come before the set.
(assert_invalid
  (module (func $f (export "f") (local (ref func))
    (try (do (call $f) (local.set 0 (ref.func $f))) (catch_all (drop (local.get 0))))))
  "uninitialized local")
(assert_invalid
  (module (func $f (export "f") (local (ref func))
    (try_table (catch_all 0) (local.set 0 (ref.func $f))) (drop (local.get 0))))
  "uninitialized local")
