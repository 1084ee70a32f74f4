;; A jump through a dispatch loop follows the local that the br_table reads, whatever other locals it sets.
(module
  (func (export "decoy") (result i32) (local $decoy i32) (local $state i32)
    (loop $dispatch
      (block $wrong (block $right (block $start
        (br_table $start $right $wrong (local.get $state)))
        (local.set $state (i32.const 1))
        (local.set $decoy (i32.const 2))
        (br $dispatch))
        (return (i32.add (local.get $decoy) (i32.const 10)))))
    (i32.const -1)))

(assert_return (invoke "decoy") (i32.const 12))
