;; Two imports may be one memory, table or tag. A memory with explicit checks moves as it grows, whoever grows it.

(module $owner
  (memory $wide (export "wide") i64 1)
  (memory $narrow (export "narrow") 1)
  (table (export "table") 1 funcref)
  (tag $grown (export "grown"))
  (func $grow (export "grow") (drop (memory.grow $wide (i64.const 40))) (drop (memory.grow $narrow (i32.const 40))))
  (func (export "grow and throw") (call $grow) (throw $grown)))
(register "owner")

(module
  (import "owner" "wide" (memory $first i64 1))
  (import "owner" "wide" (memory $second i64 1))
  (import "owner" "narrow" (memory $third 1))
  (import "owner" "narrow" (memory $fourth 1))
  (import "owner" "table" (table $left 1 funcref))
  (import "owner" "table" (table $right 1 funcref))
  (import "owner" "grown" (tag $one))
  (import "owner" "grown" (tag $other))
  (import "owner" "grow" (func $grow))
  (import "owner" "grow and throw" (func $grow_and_throw))
  (elem declare func $two $three)

  (func (export "stores") (param $at i64) (param $near i32) (result i32 i32)
    (i32.store $first (local.get $at) (i32.const 0x1111))
    (i32.store8 $second offset=1 (local.get $at) (i32.const 0x22))
    (i32.load $first (local.get $at))
    (i32.store $third (local.get $near) (i32.const 5))
    (i32.store $third (local.get $near) (i32.add (i32.load $fourth (local.get $near)) (i32.const 1)))
    (i32.store $fourth (local.get $near) (i32.add (i32.load $third (local.get $near)) (i32.const 1)))
    (i32.load $third (local.get $near)))

  (func (export "overlapping copy") (result i64)
    (i64.store $third (i32.const 0) (i64.const 0x0807_0605_0403_0201))
    (memory.copy $fourth $third (i32.const 1) (i32.const 0) (i32.const 7))
    (i64.load $third (i32.const 0)))

  (func $two (result i32) (i32.const 2))
  (func $three (result i32) (i32.const 3))
  (func (export "tables") (param $n i32) (result i32) (local $sum i32)
    (loop $next
      (table.set $left (i32.const 0) (ref.func $two))
      (if (i32.eq (local.get $n) (i32.const 1)) (then (table.set $right (i32.const 0) (ref.func $three))))
      (local.set $sum (i32.add (local.get $sum) (call_indirect $left (result i32) (i32.const 0))))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum))

  (func (export "tags") (result i32)
    (block $right (block $wrong (try_table (catch $other $right) (catch $one $wrong) (throw $one))) (return (i32.const 0)))
    (i32.const 1))

  ;; Each round grows the memories in one of four ways, and then counts at both ends of both.
  (func $grow_by_tail_call (return_call $grow))
  (func (export "growth") (param $n i32) (result i32 i32) (local $end i64)
    (loop $next
      (i32.store $first (i64.const 64) (i32.add (i32.load $first (i64.const 64)) (i32.const 1)))
      (i32.store $third (i32.const 64) (i32.add (i32.load $third (i32.const 64)) (i32.const 1)))
      (block $grown
        (block $thrown
          (block $tail
            (block $called
              (block $here (br_table $here $called $tail $thrown (i32.and (local.get $n) (i32.const 3))))
              (drop (memory.grow $second (i64.const 40)))
              (drop (memory.grow $fourth (i32.const 40)))
              (br $grown))
            (call $grow)
            (br $grown))
          (call $grow_by_tail_call)
          (br $grown))
        (try_table (catch $one $grown) (call $grow_and_throw)))
      (local.set $end (i64.sub (i64.shl (memory.size $first) (i64.const 16)) (i64.const 4)))
      (i32.store $first (local.get $end) (i32.load $first (i64.const 64)))
      (i32.store $third (i32.wrap_i64 (local.get $end)) (i32.load $third (i32.const 64)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (i32.load $second (local.get $end))
    (i32.load $fourth (i32.wrap_i64 (local.get $end)))))

(assert_return (invoke "stores" (i64.const 8) (i32.const 8)) (i32.const 0x2211) (i32.const 7))
(assert_return (invoke "overlapping copy") (i64.const 0x0706_0504_0302_0101))
(assert_return (invoke "tables" (i32.const 5000)) (i32.const 10_001))
(assert_return (invoke "tags") (i32.const 1))
(assert_return (invoke "growth" (i32.const 40)) (i32.const 40) (i32.const 40))
