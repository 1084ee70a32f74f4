;; Bodies that have more locals than bytes, whose types the validator looks up by group.

(module
  (func $other (export "other") (result f64)
    (local f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64)
    (local f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64)
    (local.get 39))
  (func (export "edges") (result i32 i64 i64 f32)
    (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64)
    (local f32)
    (local.get 19) (local.get 20) (local.get 39) (local.get 40))
  (func (export "set") (result i32)
    (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local (ref func))
    (local.set 40 (ref.func $other))
    (ref.is_null (local.get 40))))

(assert_return (invoke "other") (f64.const 0))
(assert_return (invoke "edges") (i32.const 0) (i64.const 0) (i64.const 0) (f32.const 0))
(assert_return (invoke "set") (i32.const 0))

(assert_invalid
  (module (func (result i32)
    (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local i64)
    (local.get 20)))
  "type mismatch")

(assert_invalid
  (module (func (result i32)
    (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local.get 20)))
  "unknown local")

(assert_invalid
  (module (func $self (export "self")
    (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (local (ref func))
    (block (local.set 40 (ref.func $self)))
    (drop (local.get 40))))
  "uninitialized local")
