(module
  (func (export "f") (param i32)
    local.get 0
    (@metadata.code.branch_hint "\00") if
      (@metadata.code.branch_hint "\01") (br_if 0 (local.get 0))
    end
    (@"metadata.code.branch_hint" "\u{1}") (if (local.get 0) (then nop))))
