;; A site that has only seen one target must still call whatever the table holds now, in that function's own instance.
(module definition $counter
  (type $get (func (result i32)))
  (memory 1)
  (table $table (export "table") 1 funcref)
  (elem (i32.const 0) $own)
  (elem declare func $other $mistyped)
  (func $own (export "own") (result i32) (i32.load (i32.const 0)))
  (func $other (result i32) (i32.const 1000))
  (func $mistyped (result i64) (i64.const 0))
  (func (export "poke") (param i32) (i32.store (i32.const 0) (local.get 0)))
  (func (export "set-other") (table.set (i32.const 0) (ref.func $other)))
  (func (export "set-mistyped") (table.set (i32.const 0) (ref.func $mistyped)))
  (func (export "set-null") (table.set (i32.const 0) (ref.null func)))
  (func $once (result i32) (i32.add (call_indirect (type $get) (i32.const 0)) (i32.load (i32.const 0))))
  (func (export "sum") (param $rounds i32) (result i32) (local $sum i32)
    (loop
      (local.set $sum (i32.add (local.get $sum) (call $once)))
      (br_if 0 (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $sum))
  (func (export "switch-midway") (param $rounds i32) (result i32) (local $sum i32)
    (table.set (i32.const 0) (ref.func $own))
    (loop
      (if (i32.eq (local.get $rounds) (i32.const 3)) (then (table.set (i32.const 0) (ref.func $other))))
      (local.set $sum (i32.add (local.get $sum) (call_indirect (type $get) (i32.const 0))))
      (br_if 0 (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $sum))
)
(module instance $first $counter)
(module instance $second $counter)
(register "first" $first)
(register "second" $second)
(invoke $first "poke" (i32.const 1))
(invoke $second "poke" (i32.const 20))
(assert_return (invoke $first "sum" (i32.const 200000)) (i32.const 400000))
(assert_return (invoke $second "sum" (i32.const 10)) (i32.const 400))
(invoke $first "set-other")
(assert_return (invoke $first "sum" (i32.const 10)) (i32.const 10010))
(invoke $first "set-mistyped")
(assert_trap (invoke $first "sum" (i32.const 10)) "indirect call type mismatch")
(invoke $first "set-null")
(assert_trap (invoke $first "sum" (i32.const 10)) "uninitialized element")
;; The very function that the site saw, but of the other instance.
(module
  (import "first" "table" (table 1 funcref))
  (import "second" "own" (func $own (result i32)))
  (elem (i32.const 0) $own)
)
(assert_return (invoke $first "sum" (i32.const 10)) (i32.const 210))
(assert_return (invoke $first "switch-midway" (i32.const 200003)) (i32.const 203000))

;; The stack runs out cleanly: in guest code, around a call to the core or the host, and as often as it likes.
(module
  (import "spectest" "print" (func $host))
  (memory 1)
  (table 2 funcref)
  (elem (i32.const 0) $indirect)
  (func $direct (export "direct") (call $direct))
  (func $indirect (export "indirect") (call_indirect (i32.const 0)))
  (func $with-host (export "with-host") (call $host) (call $with-host))
  (func $with-core (export "with-core") (param i32)
    (memory.copy (i32.const 0) (i32.const 1) (local.get 0))
    (table.copy (i32.const 1) (i32.const 0) (i32.const 1))
    (drop (memory.grow (i32.const 0)))
    (call $with-core (local.get 0)))
  (func $depth (export "depth") (param i32) (result i32)
    (if (result i32) (local.get 0)
      (then (i32.add (call $depth (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
      (else (i32.const 0))))
)
(assert_exhaustion (invoke "direct") "call stack exhausted")
(assert_exhaustion (invoke "direct") "call stack exhausted")
(assert_exhaustion (invoke "indirect") "call stack exhausted")
(assert_exhaustion (invoke "with-host") "call stack exhausted")
(assert_exhaustion (invoke "with-core" (i32.const 100)) "call stack exhausted")
(assert_return (invoke "depth" (i32.const 50000)) (i32.const 50000))

;; A callee takes more stack arguments than its caller got. The stack must be as it was after each call, or a million
;; of them would exhaust it.
(module
  (table funcref (elem $many))
  (func $many (param i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64) (result i64)
    (i64.sub (local.get 12) (local.get 9)))
  (func $few (param i64) (result i64)
    (call_indirect (param i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64) (result i64)
      (i64.const 0) (i64.const 1) (i64.const 2) (i64.const 3) (i64.const 4) (i64.const 5) (i64.const 6)
      (i64.const 7) (i64.const 8) (i64.const 9) (i64.const 10) (i64.const 11) (local.get 0) (i32.const 0)))
  (func (export "repeat") (param $rounds i32) (result i64) (local $value i64)
    (loop
      (local.set $value (call $few (local.get $value)))
      (br_if 0 (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $value))
)
(assert_return (invoke "repeat" (i32.const 1000000)) (i64.const -9000000))

;; Any index may be padded to five bytes, as linkers leave them.
(module binary
  "\00asm" "\01\00\00\00"
  "\01\05\01\60\00\01\7f"                          ;; type 0: () -> i32
  "\03\03\02\00\00"                                ;; two functions
  "\04\04\01\70\00\01"                             ;; a table
  "\06\06\01\7f\00\41\02\0b"                       ;; a global, 2
  "\07\07\01\03run\00\01"
  "\09\07\01\00\41\00\0b\01\00"                    ;; function 0 in the table
  "\0a\3f\02"
  "\04\00\41\14\0b"                                ;; function 0 gives 20
  "\38\01\01\7f"                                   ;; function 1, with a local
  "\41\80\80\80\80\00"                             ;; i32.const 0
  "\11\80\80\80\80\00\80\80\80\80\00"              ;; call_indirect, type 0, table 0
  "\10\80\80\80\80\00\6a"                          ;; call 0, i32.add
  "\23\80\80\80\80\00\6a"                          ;; global.get 0, i32.add
  "\22\80\80\80\80\00"                             ;; local.tee 0
  "\fc\90\80\80\80\00\80\80\80\80\00\6a"           ;; table.size 0, i32.add
  "\0c\80\00\0b"                                   ;; br 0
)
(assert_return (invoke "run") (i32.const 43))
