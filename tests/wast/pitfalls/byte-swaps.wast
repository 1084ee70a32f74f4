;; Tier1 turns a tree of shifts and masks into one instruction only when it reverses every byte.
(module
  (func (export "swap32") (param $x i32) (result i32)
    (i32.or
      (i32.or (i32.shl (local.get $x) (i32.const 24)) (i32.and (i32.shl (local.get $x) (i32.const 8)) (i32.const 0xff0000)))
      (i32.or (i32.and (i32.shr_u (local.get $x) (i32.const 8)) (i32.const 0xff00)) (i32.shr_u (local.get $x) (i32.const 24)))))
  (func (export "by-rotations") (param $x i32) (result i32)
    (i32.or
      (i32.rotr (i32.and (local.get $x) (i32.const 0x00ff00ff)) (i32.const 8))
      (i32.and (i32.rotl (local.get $x) (i32.const 8)) (i32.const 0x00ff00ff))))
  (func (export "signed-shift") (param $x i32) (result i32)
    (i32.or
      (i32.or (i32.shl (local.get $x) (i32.const 24)) (i32.and (i32.shl (local.get $x) (i32.const 8)) (i32.const 0xff0000)))
      (i32.or (i32.and (i32.shr_u (local.get $x) (i32.const 8)) (i32.const 0xff00)) (i32.shr_s (local.get $x) (i32.const 24)))))
  (func (export "partial-mask") (param $x i32) (result i32)
    (i32.or
      (i32.rotr (i32.and (local.get $x) (i32.const 0x00ff000f)) (i32.const 8))
      (i32.and (i32.rotl (local.get $x) (i32.const 8)) (i32.const 0x00ff00ff))))
  (func (export "swap64") (param $x i64) (result i64)
    (i64.or
      (i64.or
        (i64.rotl (i64.and (local.get $x) (i64.const 0xff000000ff000000)) (i64.const 8))
        (i64.rotl (i64.and (local.get $x) (i64.const 0x00ff000000ff0000)) (i64.const 24)))
      (i64.or
        (i64.rotr (i64.and (local.get $x) (i64.const 0x0000ff000000ff00)) (i64.const 24))
        (i64.rotr (i64.and (local.get $x) (i64.const 0x000000ff000000ff)) (i64.const 8))))))

(assert_return (invoke "swap32" (i32.const 0x81223344)) (i32.const 0x44332281))
(assert_return (invoke "by-rotations" (i32.const 0x81223344)) (i32.const 0x44332281))
(assert_return (invoke "signed-shift" (i32.const 0x81223344)) (i32.const 0xffffff81))
(assert_return (invoke "partial-mask" (i32.const 0x81223344)) (i32.const 0x04332281))
(assert_return (invoke "swap64" (i64.const 0x8122334455667788)) (i64.const 0x8877665544332281))
