// RUN: ptogen opt %s -p split-blocks | filecheck %s

// An axis that nothing reduces is preferred.
// ARGS:
// CHECK-LABEL: @by_rows
// CHECK: block.for
// CHECK: block.load {{.*}} : tensor<16x64xf32>
// CHECK-NOT: block.for
// CHECK: block.store
block.kernel @by_rows(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>) attributes {block_limit = 1024} {
  %zero = block.constant 0.0 : f32
  %all = block.load %x[0; 64 by 64; 64 by 1], %zero : tensor<64x64xf32>
  %sum = block.reduce %all {axis = 1} : tensor<64xf32> with (%a: f32, %b: f32) {
    %c = block.addf %a, %b : f32
    block.yield %c
  }
  %column = block.reshape %sum : tensor<64x1xf32>
  %centred = block.subf %all, %column : tensor<64x64xf32>
  block.store %out[0; 64 by 64; 64 by 1], %centred
  block.yield
}

// -----

// A long row is read again after its reduction, not spilled.
// ARGS:
// CHECK-LABEL: @long_row
// CHECK-NOT: workspace
// CHECK: block.for
// CHECK: block.load %x{{.*}} : tensor<512xf32>
// CHECK: block.for
// CHECK: block.load %x{{.*}} : tensor<512xf32>
block.kernel @long_row(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>) attributes {block_limit = 512} {
  %zero = block.constant 0.0 : f32
  %all = block.load %x[0; 4096 by 1], %zero : tensor<4096xf32>
  %sum = block.reduce %all {axis = 0} : f32 with (%a: f32, %b: f32) {
    %c = block.addf %a, %b : f32
    block.yield %c
  }
  %column = block.reshape %sum : tensor<1xf32>
  %centred = block.subf %all, %column : tensor<4096xf32>
  block.store %out[0; 4096 by 1], %centred
  block.yield
}

// -----

// Pieces of an update in place must not read what was just written, even through another pointer.
// ARGS:
// CHECK: @shifted({{.*}}%workspace0: !pto.ptr<f32> {workspace = 2048}
// CHECK: block.store %workspace0
// CHECK: block.for
// CHECK: block.load %workspace0
block.kernel @shifted(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) attributes {block_limit = 128, may_alias = [0, 1]} {
  %zero = block.constant 0.0 : f32
  %row = block.load %x[0; 512 by 1], %zero : tensor<512xf32>
  block.store %y[1; 512 by 1], %row
  block.yield
}
