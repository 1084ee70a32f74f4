"""Modules that keep so many objects alive while they make and drop eight times as many, as a cache or a database does.
Each gives the number that it finds at the end."""
from stress import Module

TEMPLATE = """(module
  (type $node (struct (field $left (mut (ref null $node))) (field $right (ref null $node))))
  (type $nodes (array (mut (ref null $node))))
  (func $tree (param $size i32) (result (ref null $node))
    (if (i32.eqz (local.get $size)) (then (return (ref.null $node))))
    (struct.new $node (call $tree (i32.shr_u (local.get $size) (i32.const 1)))
                      (call $tree (i32.shr_u (i32.sub (local.get $size) (i32.const 1)) (i32.const 1)))))
  (func $count (param $node (ref null $node)) (result i32) (local $count i32)
    (loop $next
      (if (ref.is_null (local.get $node)) (then (return (local.get $count))))
      (local.set $count (i32.add (local.get $count)
                                 (i32.add (call $count (struct.get $node $right (local.get $node))) (i32.const 1))))
      (local.set $node (struct.get $node $left (local.get $node)))
      (br $next))
    (unreachable))
  (func (export "run") (param i32) (result i32)
    (local $i i32) (local $count i32) (local $root (ref null $node)) (local $all (ref null $nodes))
    {}))"""


def repeated(times: int, body: str) -> str:
    return f"""(local.set $i (i32.const 0))
    (loop $again {body}
      (br_if $again (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const {times}))))"""


def churned(size: int, build: str) -> Module:
    garbage = repeated(size // 8, "(drop (call $tree (i32.const 64)))")
    return Module(TEMPLATE.format(f"{build} {garbage} (call $count (local.get $root))").encode(), size)


def live_list(size: int) -> Module:
    return churned(size, repeated(size, "(local.set $root (struct.new $node (local.get $root) (ref.null $node)))"))


def live_tree(size: int) -> Module:
    return churned(size, f"(local.set $root (call $tree (i32.const {size})))")


def live_array(size: int) -> Module:
    """Each new object takes the place of an old one, in one old array."""
    place = f"$nodes (local.get $all) (i32.rem_u (local.get $i) (i32.const {size}))"
    body = [f"(local.set $all (array.new_default $nodes (i32.const {size})))",
            repeated(9 * size, f"(array.set {place} (struct.new_default $node))"),
            repeated(size, f"(local.set $count (i32.add (local.get $count) (call $count (array.get {place}))))"),
            "(local.get $count)"]
    return Module(TEMPLATE.format(" ".join(body)).encode(), size)


HEAP_SHAPES = {"live-list": (live_list, 10_000_000), "live-tree": (live_tree, 10_000_000),
               "live-array": (live_array, 10_000_000)}
