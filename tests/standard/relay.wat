(module
  (import "objects" "fail" (func $fail))
  (func $start (call $fail))
  (start $start))
