;; What the official suite leaves out, or has only beside features that came after WASI 0.2.

;; Neither realloc nor post-return may call out. post-return runs once, with the flat result.
(component definition $Confined
  (type $r (resource (rep i32)))
  (core func $new (canon resource.new $r))
  (core module $Inner (func (export "nothing")))
  (core instance $inner (instantiate $Inner))
  (func $nothing (canon lift (core func $inner "nothing")))
  (core func $out (canon lower (func $nothing)))
  (core module $M
    (import "" "new" (func $new (param i32) (result i32)))
    (import "" "out" (func $out))
    (memory (export "memory") 1)
    (global $seen (mut i32) (i32.const 0))
    (func (export "seven") (result i32) (i32.const 7))
    (func (export "seen") (result i32) (global.get $seen))
    (func (export "note") (param i32) (global.set $seen (i32.add (global.get $seen) (local.get 0))))
    (func (export "make") (param i32) (drop (call $new (i32.const 0))))
    (func (export "leave") (param i32) (call $out))
    (func (export "take") (param i32 i32))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (call $out) (i32.const 0)))
  (core instance $m (instantiate $M (with "" (instance (export "new" (func $new)) (export "out" (func $out))))))
  (func (export "seen") (result u32) (canon lift (core func $m "seen")))
  (func (export "note") (result u32) (canon lift (core func $m "seven") (post-return (core func $m "note"))))
  (func (export "make") (result u32) (canon lift (core func $m "seven") (post-return (core func $m "make"))))
  (func (export "leave") (result u32) (canon lift (core func $m "seven") (post-return (core func $m "leave"))))
  (func (export "take") (param "text" string)
    (canon lift (core func $m "take") (memory (core memory $m "memory")) (realloc (core func $m "realloc")))))
(component instance $i $Confined)
(assert_return (invoke "note") (u32.const 7))
(assert_return (invoke "seen") (u32.const 7))
(assert_trap (invoke "make") "cannot leave component instance")
(assert_trap (invoke "seen") "cannot enter component instance: it has trapped")
(component instance $i $Confined)
(assert_trap (invoke "leave") "cannot leave component instance")
(component instance $i $Confined)
(assert_trap (invoke "take" (str.const "x")) "cannot leave component instance")

;; A child may call its parent, which may not call back into that child. No exception leaves a component.
(component definition $Circles
  (core module $Table
    (table (export "table") 1 funcref)
    (tag $oops)
    (func (export "forward") (param i32) (result i32)
      (if (i32.eq (local.get 0) (i32.const 2)) (then (throw $oops)))
      (if (result i32) (local.get 0)
        (then (call_indirect (param i32) (result i32) (i32.const 0) (i32.const 0)))
        (else (i32.const 42)))))
  (core instance $table (instantiate $Table))
  (func $parent (param "how" u32) (result u32) (canon lift (core func $table "forward")))
  (component $Child
    (import "parent" (func $parent (param "how" u32) (result u32)))
    (core func $up (canon lower (func $parent)))
    (core module $M
      (import "" "up" (func $up (param i32) (result i32)))
      (func (export "run") (param i32) (result i32)
        (block $caught (return (try_table (result i32) (catch_all $caught) (call $up (local.get 0)))))
        (i32.const -1)))
    (core instance $m (instantiate $M (with "" (instance (export "up" (func $up))))))
    (func (export "run") (param "how" u32) (result u32) (canon lift (core func $m "run"))))
  (instance $child (instantiate $Child (with "parent" (func $parent))))
  (core func $down (canon lower (func $child "run")))
  (core module $Fill
    (import "" "table" (table 1 funcref))
    (import "" "down" (func $down (param i32) (result i32)))
    (elem (i32.const 0) $down))
  (core instance (instantiate $Fill (with "" (instance (export "table" (table $table "table")) (export "down" (func $down))))))
  (export "run" (func $child "run")))
(component instance $i $Circles)
(assert_return (invoke "run" (u32.const 0)) (u32.const 42))
(assert_trap (invoke "run" (u32.const 1)) "cannot enter component instance: a call into it has not returned")
(component instance $i $Circles)
(assert_trap (invoke "run" (u32.const 2)) "an exception was thrown")

;; A component that calls itself without end runs out of stack, though most of the frames are wjit's.
(component
  (core module $Table
    (table (export "table") 1 funcref)
    (func (export "again") (call_indirect (i32.const 0))))
  (core instance $table (instantiate $Table))
  (func $again (export "run") (canon lift (core func $table "again")))
  (core func $lowered (canon lower (func $again)))
  (core module $Fill (import "" "table" (table 1 funcref)) (import "" "f" (func $f)) (elem (i32.const 0) $f))
  (core instance (instantiate $Fill (with "" (instance (export "table" (table $table "table")) (export "f" (func $lowered)))))))
(assert_exhaustion (invoke "run") "call stack exhausted")

;; What is borrowed must be dropped before the call returns, and cannot be given away.
(component definition $Borrowing
  (component $Owner
    (type $r (resource (rep i32)))
    (export $thing "thing" (type $r))
    (core func $new (canon resource.new $r))
    (core func $drop (canon resource.drop $r))
    (func (export "make") (param "n" u32) (result (own $thing)) (canon lift (core func $new)))
    (func (export "consume") (param "it" (own $thing)) (canon lift (core func $drop))))
  (instance $owner (instantiate $Owner))
  (alias export $owner "thing" (type $thing))
  (component $Borrower
    (import "thing" (type $thing (sub resource)))
    (import "consume" (func $consume (param "it" (own $thing))))
    (core func $drop (canon resource.drop $thing))
    (core func $consume (canon lower (func $consume)))
    (core module $M
      (import "" "drop" (func $drop (param i32)))
      (import "" "consume" (func $consume (param i32)))
      (func (export "use") (param $it i32) (param $how i32)
        (if (i32.eqz (local.get $how)) (then (call $drop (local.get $it))))
        (if (i32.eq (local.get $how) (i32.const 2)) (then (call $consume (local.get $it))))))
    (core instance $m (instantiate $M (with "" (instance (export "drop" (func $drop)) (export "consume" (func $consume))))))
    (func (export "use") (param "it" (borrow $thing)) (param "how" u32) (canon lift (core func $m "use"))))
  (instance $borrower (instantiate $Borrower (with "thing" (type $thing)) (with "consume" (func $owner "consume"))))
  (core func $make (canon lower (func $owner "make")))
  (core func $consume (canon lower (func $owner "consume")))
  (core func $use (canon lower (func $borrower "use")))
  (core module $M
    (import "" "make" (func $make (param i32) (result i32)))
    (import "" "consume" (func $consume (param i32)))
    (import "" "use" (func $use (param i32 i32)))
    (func (export "run") (param $how i32) (local $it i32)
      (call $use (local.tee $it (call $make (i32.const 5))) (local.get $how))
      (call $consume (local.get $it))))
  (core instance $m (instantiate $M (with "" (instance
    (export "make" (func $make)) (export "consume" (func $consume)) (export "use" (func $use))))))
  (func (export "run") (param "how" u32) (canon lift (core func $m "run"))))
(component instance $i $Borrowing)
(assert_return (invoke "run" (u32.const 0)))
(assert_trap (invoke "run" (u32.const 1)) "a function returned before it dropped")
(component instance $i $Borrowing)
(assert_trap (invoke "run" (u32.const 2)) "cannot give away what is only borrowed")

;; Lengths and pointers from a guest, and a memory that moves.
(component definition $Memory
  (core module $M
    (memory (export "memory") 16)
    (data (i32.const 0) "\08\00\00\00\01\00\00\00\00\d8")
    (func (export "zero") (result i32) (i32.const 0))
    ;; 1,000 lists, each of the whole memory.
    (func (export "overlap") (result i32) (local $at i32)
      (loop $more
        (i64.store offset=8 (local.get $at) (i64.const 0x00100000_00000000))
        (br_if $more (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 8000))))
      (i64.store (i32.const 0) (i64.const 0x000003e8_00000008))
      (i32.const 0))
    ;; Times 8, the length wraps to 0 in 32 bits.
    (func (export "wrap") (result i32) (i32.store (i32.const 4) (i32.const 0x20000000)) (i32.const 0))
    (func (export "end") (result i32) (i32.const 0xffffc))
    ;; Each allocation grows the memory, which may then move.
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.shl (memory.grow (i32.const 64)) (i32.const 16)))
    (func (export "echo") (param i32 i32) (result i32)
      (i32.store (i32.const 0) (local.get 0))
      (i32.store (i32.const 4) (local.get 1))
      (i32.const 0)))
  (core instance $m (instantiate $M))
  (alias core export $m "memory" (core memory $memory))
  (func (export "half-a-pair") (result string) (canon lift (core func $m "zero") (memory $memory) string-encoding=utf16))
  (func (export "overlap") (result (list (list u8))) (canon lift (core func $m "overlap") (memory $memory)))
  (func (export "wrap") (result (list u64)) (canon lift (core func $m "wrap") (memory $memory)))
  (func (export "end") (result string) (canon lift (core func $m "end") (memory $memory)))
  (func (export "echo") (param "all" (list string)) (result (list string))
    (canon lift (core func $m "echo") (memory $memory) (realloc (core func $m "realloc")) string-encoding=latin1+utf16)))
(component instance $i $Memory)
(assert_return (invoke "echo" (list.const (str.const "é") (str.const "") (str.const "a😀☃")))
               (list.const (str.const "é") (str.const "") (str.const "a😀☃")))
(component instance $i $Memory)
(assert_trap (invoke "half-a-pair") "invalid utf-16")
(component instance $i $Memory)
(assert_trap (invoke "overlap") "the values of the running calls are too large")
(component instance $i $Memory)
(assert_trap (invoke "wrap") "list content out-of-bounds")
(component instance $i $Memory)
(assert_trap (invoke "end") "value content out-of-bounds")

;; Cases share flat values, each in the low bits; and what a case does not use is 0.
(component
  (type $v (variant (case "byte" s8) (case "single" f32) (case "double" f64) (case "pair" (tuple u32 f32)) (case "bare")))
  (export $mixed "mixed" (type $v))
  (core module $M
    (memory (export "memory") 1)
    (func (export "flatten") (param i32 i64 f32) (result i32)
      (i64.store (i32.const 0) (local.get 1))
      (f32.store (i32.const 8) (local.get 2))
      (i32.const 0)))
  (core instance $m (instantiate $M))
  (func $flatten (export "flatten") (param "it" $mixed) (result (tuple u64 f32))
    (canon lift (core func $m "flatten") (memory (core memory $m "memory"))))
  (core func $lowered (canon lower (func $flatten) (memory (core memory $m "memory"))))
  (core module $Caller
    (import "" "f" (func $f (param i32 i64 f32 i32)))
    (func (export "raw") (param i32 i64) (result i32)
      (call $f (local.get 0) (local.get 1) (f32.const 9) (i32.const 16))
      (i32.const 16)))
  (core instance $caller (instantiate $Caller (with "" (instance (export "f" (func $lowered))))))
  (func (export "raw") (param "case" u32) (param "bits" u64) (result (tuple u64 f32))
    (canon lift (core func $caller "raw") (memory (core memory $m "memory")))))
(assert_return (invoke "flatten" (variant.const "byte" (s8.const -1))) (tuple.const (u64.const 0xffffffff) (f32.const 0)))
(assert_return (invoke "flatten" (variant.const "single" (f32.const -1))) (tuple.const (u64.const 0xbf800000) (f32.const 0)))
(assert_return (invoke "flatten" (variant.const "double" (f64.const 1))) (tuple.const (u64.const 0x3ff0000000000000) (f32.const 0)))
(assert_return (invoke "flatten" (variant.const "pair" (tuple.const (u32.const 3) (f32.const 2)))) (tuple.const (u64.const 3) (f32.const 2)))
(assert_return (invoke "raw" (u32.const 0) (u64.const 0x1234567812345601)) (tuple.const (u64.const 1) (f32.const 0)))
(assert_return (invoke "raw" (u32.const 3) (u64.const 0x1234567800000005)) (tuple.const (u64.const 5) (f32.const 9)))
(assert_return (invoke "raw" (u32.const 4) (u64.const -1)) (tuple.const (u64.const 0) (f32.const 0)))
(assert_trap (invoke "raw" (u32.const 0x100) (u64.const 0)) "invalid variant discriminant")

;; A component that comes from outside cannot bring an outer component's resource with it.
(assert_invalid
  (component $Outer
    (import "r" (type $r (sub resource)))
    (import "c" (component $c (export "r" (type (eq $r)))))
    (component (alias outer $Outer $c (component))))
  "a component from an outer component cannot use that one's resources")

;; An import cannot claim that the host's resource is one whose handles the guest can make.
(assert_invalid
  (component $C
    (type $r (resource (rep i32)))
    (import "wasi:io/poll@0.2.0" (instance (alias outer $C $r (type $t)) (export "pollable" (type (eq $t))))))
  "an import cannot use a resource that the component itself")
(assert_invalid
  (component (type $r (resource (rep i32))) (import "r" (type (eq $r))))
  "an import cannot use a resource that the component itself")
(assert_invalid
  (component
    (component $Child (type $r (resource (rep i32))) (export "r" (type $r)))
    (instance $child (instantiate $Child))
    (alias export $child "r" (type $r))
    (import "r" (type (eq $r))))
  "an import cannot use a resource that the component itself")

;; A component that is given itself has its resource $a twice in one match. Were the two confused, its export "c" would
;; claim to give back $r for any argument, and resource.new of $r would then make handles for the host's objects.
(assert_invalid
  (component
    (component $C
      (import "a" (type $a (sub resource)))
      (import "c" (component $c
        (import "a" (type $b (sub resource)))
        (import "c" (component (import "a" (type (eq $b))) (export "out" (type (eq $b)))))
        (export "out" (type (eq $a)))))
      (export "out" (type $a))
      (export "c" (component $c)))
    (type $r (resource (rep i32)))
    (instance (instantiate $C (with "a" (type $r)) (with "c" (component $C)))))
  "the resource is not the one that is expected")
;; Here "c" would pass the handles of any resource to a function of the host's.
(assert_invalid
  (component
    (import "host" (type $host (sub resource)))
    (import "use" (func $use (param "self" (borrow $host))))
    (component $C
      (import "a" (type $a (sub resource)))
      (import "f" (func (param "self" (borrow $a))))
      (import "c" (component $c
        (import "h" (type $h (eq $a)))
        (import "a" (type (sub resource)))
        (import "f" (func (param "self" (borrow $h))))
        (import "c" (component))))
      (export "c" (component $c)))
    (instance (instantiate $C (with "a" (type $host)) (with "f" (func $use)) (with "c" (component $C)))))
  "the resource is not the one that is expected")
;; It may still be given itself where the types do agree.
(component
  (component $C
    (import "a" (type $a (sub resource)))
    (import "c" (component $c
      (import "a" (type $b (sub resource)))
      (import "c" (component (import "a" (type $e (sub resource))) (export "out" (type (eq $e)))))
      (export "out" (type (eq $b)))))
    (export "out" (type $a))
    (export "c" (component $c)))
  (component $Same (import "a" (type $a (sub resource))) (export "out" (type $a)))
  (type $r (resource (rep i32)))
  (type $s (resource (rep i32)))
  (instance $first (instantiate $C (with "a" (type $r)) (with "c" (component $C))))
  (instance $second (instantiate (component $first "c") (with "a" (type $s)) (with "c" (component $Same))))
  (core func $new (canon resource.new $s))
  (alias export $second "out" (type $out))
  (core func $drop (canon resource.drop $out))
  (core module $M
    (import "" "new" (func $new (param i32) (result i32)))
    (import "" "drop" (func $drop (param i32)))
    (func (export "make-and-drop") (call $drop (call $new (i32.const 16)))))
  (core instance $m (instantiate $M (with "" (instance (export "new" (func $new)) (export "drop" (func $drop))))))
  (func (export "make-and-drop") (canon lift (core func $m "make-and-drop"))))
(assert_return (invoke "make-and-drop"))

;; Running calls share the limit on copies. A list that would take 511 MiB of it is read, as far as its bad first
;; element, unless an outer call holds 2 MiB.
(component definition $Copies
  (core module $Base
    (memory (export "memory") 512)
    (data (i32.const 0) "\02")
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 8))
    (func (export "ignore") (param i32 i32)))
  (core module $Call
    (import "" "next" (func $next (param i32 i32)))
    (func $long (export "long") (call $next (i32.const 0) (i32.const 0x1ff0000)))
    (func (export "take") (param i32 i32) (call $long))
    (func (export "short") (call $next (i32.const 8) (i32.const 0x200000))))
  (core instance $base (instantiate $Base))
  (alias core export $base "memory" (core memory $memory))
  (alias core export $base "realloc" (core func $realloc))
  (func $ignore (param "all" (list (result))) (canon lift (core func $base "ignore") (memory $memory) (realloc $realloc)))
  (core func $ignore (canon lower (func $ignore) (memory $memory)))
  (core instance $inner (instantiate $Call (with "" (instance (export "next" (func $ignore))))))
  (func $take (param "all" (list u8)) (canon lift (core func $inner "take") (memory $memory) (realloc $realloc)))
  (core func $take (canon lower (func $take) (memory $memory)))
  (core instance $outer (instantiate $Call (with "" (instance (export "next" (func $take))))))
  (func (export "alone") (canon lift (core func $inner "long")))
  (func (export "nested") (canon lift (core func $outer "short"))))
(component instance $i $Copies)
(assert_trap (invoke "alone") "invalid variant discriminant")
(component instance $i $Copies)
(assert_trap (invoke "nested") "the values of the running calls are too large")

;; The handles of a store have a limit, so this comes last.
(component
  (type $r (resource (rep i32)))
  (core func $new (canon resource.new $r))
  (core module $M
    (import "" "new" (func $new (param i32) (result i32)))
    (func (export "run") (loop $more (br_if $more (call $new (i32.const 0))))))
  (core instance $m (instantiate $M (with "" (instance (export "new" (func $new))))))
  (func (export "run") (canon lift (core func $m "run"))))
(assert_trap (invoke "run") "too many resources")
