// RUN: ptogen opt %s -p place,split-vector | filecheck %s

// Each vector core gets half of the rows. The interpreter has one core, so the emulator's tests run this.
// CHECK-LABEL: @halved
// CHECK-SAME: both_vector_cores = true
// CHECK: block.receive {{.*}}split = true} : tensor<16x32xf32>
// CHECK: block.store %out[%{{.*}}; 16 by 32; 32 by 1]
block.kernel @halved(%a: !pto.ptr<f16>, %b: !pto.ptr<f16>, %out: !pto.ptr<f32>, %n: i64) {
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

// Rows that are summed stay together.
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: @summed
// CHECK-NOT: split = true
block.kernel @summed(%a: !pto.ptr<f16>, %b: !pto.ptr<f16>, %out: !pto.ptr<f32>, %n: i64) {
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
  %sums = block.reduce %product {axis = 0} : tensor<32xf32> with (%p: f32, %q: f32) {
    %c = block.addf %p, %q : f32
    block.yield %c
  }
  %row = block.reshape %sums : tensor<1x32xf32>
  %both = block.addf %product, %row : tensor<32x32xf32>
  block.store %out[0; 32 by 32; 32 by 1], %both
  block.yield
}
