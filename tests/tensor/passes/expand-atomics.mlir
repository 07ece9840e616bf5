// RUN: ptogen opt %s -p expand-atomics | filecheck %s

// ARGS: grid=3
// CHECK: @unused_sum(%x: !pto.ptr<f32>) {
// CHECK: block.store %x[0], %one {adds = true}
block.kernel @unused_sum(%x: !pto.ptr<f32>) {
  %one = block.constant 1.0 : f32
  %old = block.atomic %x[0], %one {function = "addf"} : f32
  block.yield
}

// -----

// ARGS: grid=3
// CHECK: @ticket({{.*}}serial = true
// CHECK: %old = block.load %counter[0]
// CHECK-NEXT: %[[new:.*]] = block.addi %old, %two
// CHECK-NEXT: block.store %counter[0], %[[new]]
block.kernel @ticket(%counter: !pto.ptr<i32>, %out: !pto.ptr<i32>) {
  %two = block.constant 2 : i32
  %old = block.atomic %counter[0], %two {function = "addi"} : i32
  %id = block.program_id {axis = 0} : i32
  block.store %out[%id], %old
  block.yield
}
