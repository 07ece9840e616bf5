// RUN: ptogen opt %s -p simplify | filecheck %s

// Repeats are merged, a broadcast waits for its use, and i64 whose high half is unused is computed in i32.
// ARGS:
// CHECK-LABEL: @narrowed
// CHECK-NOT: i64
// CHECK: %[[product:.*]] = block.muli {{.*}} : tensor<1x64xi32>
// CHECK-NEXT: block.addi %[[product]], %[[product]] : tensor<1x64xi32>
// CHECK-NEXT: block.broadcast
block.kernel @narrowed(%out: !pto.ptr<i32>) {
  %at = block.iota : tensor<64xi32>
  %row = block.reshape %at : tensor<1x64xi32>
  %wide = block.extsi %row : tensor<1x64xi64>
  %all = block.broadcast %wide : tensor<32x64xi64>
  %c3 = block.constant 3 : i64
  %one = block.muli %all, %c3 : tensor<32x64xi64>
  %other = block.muli %all, %c3 : tensor<32x64xi64>
  %sum = block.addi %one, %other : tensor<32x64xi64>
  %low = block.trunci %sum : tensor<32x64xi32>
  block.store %out[0; 32 by 64; 64 by 1], %low
  block.yield
}

// -----

// An invariant leaves its loop unless it may trap. A variable that only feeds itself is dead.
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: @hoisted
// CHECK: %square = block.muli
// CHECK-NEXT: block.for {{.*}} : i32 do (%i: i32, %total: i32) {
// CHECK-NEXT: %share = block.divsi
// CHECK-NOT: block.subi
block.kernel @hoisted(%out: !pto.ptr<i32>, %n: i32) {
  %c0 = block.constant 0 : i32
  %c1 = block.constant 1 : i32
  %last, %unused = block.for %c0, %n, %c1, %c0, %c0 : i32, i32 do (%i: i32, %total: i32, %idle: i32) {
    %square = block.muli %n, %n : i32
    %share = block.divsi %square, %n : i32
    %next = block.addi %total, %share : i32
    %less = block.subi %idle, %i : i32
    block.yield %next, %less
  }
  block.store %out[0], %last
  block.yield
}
