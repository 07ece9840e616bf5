// RUN: ptogen opt %s -p choose-transfers | filecheck %s

// The gaps are loaded too, and the columns are picked on chip.
// ARGS: 1
// ARGS: 5
// CHECK-LABEL: @small_step
// CHECK: block.load %x[20; 4 by 200; 31 by 1]
// CHECK: block.take
block.kernel @small_step(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %step: i64) {
  %fill = block.constant 7.0 : f32
  %rows = block.load %x[20; 4 by 200; 16 by 2], %fill : tensor<4x16xf32>
  block.store %out[0; 4 by 16; 16 by 1], %rows
  block.yield
}

// -----

// So are columns that run backwards.
// ARGS: 1
// ARGS: 5
// CHECK-LABEL: @backwards
// CHECK: block.load %x[5; 4 by 200; 16 by 1]
// CHECK: block.take
block.kernel @backwards(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %step: i64) {
  %fill = block.constant 7.0 : f32
  %rows = block.load %x[20; 4 by 200; 16 by -1], %fill : tensor<4x16xf32>
  block.store %out[0; 4 by 16; 16 by 1], %rows
  block.yield
}

// -----

// A wrap is two plain loads.
// ARGS: 1
// ARGS: 5
// CHECK-LABEL: @wrapped
// CHECK-COUNT-2: block.load %x[{{.*}}; 16 by 1 live
// CHECK-NOT: plus
block.kernel @wrapped(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %step: i64) {
  %fill = block.constant 7.0 : f32
  %rows = block.load %x[20; 4 by 200; 16 by 1 from 3 mod 5], %fill : tensor<4x16xf32>
  block.store %out[0; 4 by 16; 16 by 1], %rows
  block.yield
}

// -----

// A gather, whose addresses are in i32.
// ARGS: 1
// ARGS: 5
// CHECK-LABEL: @large_step
// CHECK-SAME: i32_offsets
// CHECK: block.load %x[0; 4 by 0; 16 by 0; plus %
block.kernel @large_step(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %step: i64) {
  %fill = block.constant 7.0 : f32
  %rows = block.load %x[20; 4 by 200; 16 by 9], %fill : tensor<4x16xf32>
  block.store %out[0; 4 by 16; 16 by 1], %rows
  block.yield
}

// -----

// The kernel branches on a stride that it is given.
// ARGS: 1
// ARGS: 5
// CHECK-LABEL: @unknown_step
// CHECK: block.if
// CHECK-NEXT: block.load %x[20; 4 by 200; 16 by 1]
// CHECK: } else {
// CHECK: plus
block.kernel @unknown_step(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %step: i64) {
  %fill = block.constant 7.0 : f32
  %rows = block.load %x[20; 4 by 200; 16 by %step], %fill : tensor<4x16xf32>
  block.store %out[0; 4 by 16; 16 by 1], %rows
  block.yield
}
