// RUN: ptogen opt %s -p lower-to-pto | filecheck %s

// CHECK: func.func @doubled(%x: !pto.ptr<f32>)
// CHECK: %row = pto.alloc_tile
// CHECK: pto.tload
// CHECK: %twice = pto.alloc_tile
// CHECK-NEXT: pto.tadd ins(%row, %row
// CHECK: pto.tstore ins(%twice
block.kernel @doubled(%x: !pto.ptr<f32>) {
  %one = block.constant 1.0 : f32
  %row = block.load %x[0; 1 by 1; 64 by 1], %one : tensor<1x64xf32>
  %twice = block.addf %row, %row : tensor<1x64xf32>
  block.store %x[0; 1 by 1; 64 by 1], %twice
  block.yield
}
