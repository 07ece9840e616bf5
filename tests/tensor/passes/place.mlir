// RUN: ptogen opt %s -p place | filecheck %s

// Loads, accumulator and store all stay on the cube.
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: @plain
// CHECK-COUNT-2: block.load {{.*}} : tensor<32x32xf16, #block.cube>
// CHECK-NOT: block.send
// CHECK: block.store
block.kernel @plain(%a: !pto.ptr<f16>, %b: !pto.ptr<f16>, %out: !pto.ptr<f32>, %n: i64) {
  %c0 = block.constant 0 : i64
  %c1 = block.constant 1 : i64
  %fill = block.constant 0.0 : f16
  %zero = block.constant 0.0 : f32
  %zeros = block.broadcast %zero : tensor<32x32xf32>
  %product = block.for %c0, %n, %c1, %zeros : tensor<32x32xf32> do (%k: i64, %total: tensor<32x32xf32>) {
    %left = block.load %a[%k; 32 by 64; 32 by 1], %fill : tensor<32x32xf16>
    %right = block.load %b[%k; 32 by 64; 32 by 1], %fill : tensor<32x32xf16>
    %next = block.dot %left, %right, %total : tensor<32x32xf32>
    block.yield %next
  }
  block.store %out[0; 32 by 32; 32 by 1], %product
  block.yield
}

// -----

// The accumulator crosses once, after its loop.
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: @with_tail
// CHECK-NOT: block.send
// CHECK: block.yield
// CHECK: block.send {{.*}} route = "to_vector"}
// CHECK-NEXT: block.receive {{.*}} : tensor<32x32xf32>
// CHECK-NEXT: block.maximumf
block.kernel @with_tail(%a: !pto.ptr<f16>, %b: !pto.ptr<f16>, %out: !pto.ptr<f32>, %n: i64) {
  %c0 = block.constant 0 : i64
  %c1 = block.constant 1 : i64
  %fill = block.constant 0.0 : f16
  %zero = block.constant 0.0 : f32
  %zeros = block.broadcast %zero : tensor<32x32xf32>
  %product = block.for %c0, %n, %c1, %zeros : tensor<32x32xf32> do (%k: i64, %total: tensor<32x32xf32>) {
    %left = block.load %a[%k; 32 by 64; 32 by 1], %fill : tensor<32x32xf16>
    %right = block.load %b[%k; 32 by 64; 32 by 1], %fill : tensor<32x32xf16>
    %next = block.dot %left, %right, %total : tensor<32x32xf32>
    block.yield %next
  }
  %relu = block.maximumf %product, %zero : tensor<32x32xf32>
  block.store %out[0; 32 by 32; 32 by 1], %relu
  block.yield
}

// -----

// The cube does not read what the kernel may write.
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: @overlapping
// CHECK: block.load %a{{.*}} : tensor<32x32xf16>
// CHECK-NEXT: block.send {{.*}} route = "to_cube"}
// CHECK: block.load %b{{.*}} #block.cube>
block.kernel @overlapping(%a: !pto.ptr<f16>, %b: !pto.ptr<f16>, %out: !pto.ptr<f32>, %n: i64) attributes {may_alias = [0, 2]} {
  %c0 = block.constant 0 : i64
  %c1 = block.constant 1 : i64
  %fill = block.constant 0.0 : f16
  %zero = block.constant 0.0 : f32
  %zeros = block.broadcast %zero : tensor<32x32xf32>
  %product = block.for %c0, %n, %c1, %zeros : tensor<32x32xf32> do (%k: i64, %total: tensor<32x32xf32>) {
    %left = block.load %a[%k; 32 by 64; 32 by 1], %fill : tensor<32x32xf16>
    %right = block.load %b[%k; 32 by 64; 32 by 1], %fill : tensor<32x32xf16>
    %next = block.dot %left, %right, %total : tensor<32x32xf32>
    block.yield %next
  }
  block.store %out[0; 32 by 32; 32 by 1], %product
  block.yield
}
