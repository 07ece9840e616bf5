// RUN: ptogen opt %s -p partition-threads | filecheck %s

// The division, and the gather that it addresses, share one launch. What follows them stays dense.
// ARGS: 7
// CHECK: @lookup
// CHECK: %found = block.threads {shape = [64]} : tensor<64xf32> each (%[[at:.*]]: i32) {
// CHECK: block.element %key, %[[at]] : i32
// CHECK: block.remui
// CHECK: block.load %table[%{{[0-9]+}}]
// CHECK: }
// CHECK-NEXT: block.mulf %found, %found
block.kernel @lookup(%table: !pto.ptr<f32>, %keys: !pto.ptr<i32>, %out: !pto.ptr<f32>, %size: i32) attributes {threads = "faster"} {
  %zero = block.constant 0 : i32
  %none = block.constant 0.0 : f32
  %key = block.load %keys[0; 64 by 1], %zero : tensor<64xi32>
  %place = block.remui %key, %size : tensor<64xi32>
  %found = block.load %table[0; 64 by 0; plus %place], %none : tensor<64xf32>
  %square = block.mulf %found, %found : tensor<64xf32>
  block.store %out[0; 64 by 1], %square
  block.yield
}

// -----

// The scalar unit is done with two divisions before threads could start.
// CHECK: @few
// CHECK-NOT: block.threads
block.kernel @few(%x: !pto.ptr<i32>, %size: i32) attributes {threads = "faster"} {
  %zero = block.constant 0 : i32
  %key = block.load %x[0; 2 by 1], %zero : tensor<2xi32>
  %place = block.remui %key, %size : tensor<2xi32>
  block.store %x[0; 2 by 1], %place
  block.yield
}

// -----

// The gather needs what every thread of the atomic does, so it gets a launch of its own.
// ARGS:
// CHECK: @in_order
// CHECK: block.threads
// CHECK: block.atomic
// CHECK: block.threads
// CHECK: block.load %counts
block.kernel @in_order(%counts: !pto.ptr<i32>, %keys: !pto.ptr<i32>) attributes {threads = "all"} {
  %zero = block.constant 0 : i32
  %key = block.load %keys[0; 64 by 1], %zero : tensor<64xi32>
  %old = block.atomic %counts[3; 64 by 0; plus %key], %key {function = "addi"} : tensor<64xi32>
  %new = block.load %counts[3; 64 by 0; plus %key], %zero : tensor<64xi32>
  block.store %keys[0; 64 by 1], %new
  block.yield
}
