// RUN: ptogen opt %s -p place,pipeline-cores | filecheck %s

// A variable that goes through the cube cannot be skewed, so its channels only get a second slot.
// ARGS:
// CHECK: block.for
// CHECK-NOT: block.if
// CHECK: block.send {{.*}} route = "to_cube", depth = 2}
// CHECK: block.send {{.*}} route = "to_vector", depth = 2}
block.kernel @recurrence(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>) {
  %c0 = block.constant 0 : i64
  %c1 = block.constant 1 : i64
  %c2 = block.constant 2 : i64
  %zero = block.constant 0.0 : f32
  %m = block.load %x[0; 16 by 16; 16 by 1], %zero : tensor<16x16xf32>
  %last = block.for %c0, %c2, %c1, %m : tensor<16x16xf32> do (%i: i64, %state: tensor<16x16xf32>) {
    %product = block.dot %state, %m : tensor<16x16xf32>
    %next = block.negf %product : tensor<16x16xf32>
    block.yield %next
  }
  block.store %out[0; 16 by 16; 16 by 1], %last
  block.yield
}
