// RUN: ptogen opt %s -p relax-extrema | filecheck %s

// A row with a NaN comes out as NaN whatever its maximum is, so the instruction's own maximum will do.
// ARGS:
// CHECK-LABEL: @softmax
// CHECK: block.maximumf
block.kernel @softmax(%x: !pto.ptr<f32>) {
  %zero = block.constant 0.0 : f32
  %row = block.load %x[0; 64 by 1], %zero : tensor<64xf32>
  %top = block.reduce %row {axis = 0} : f32 with (%a: f32, %b: f32) {
    %c = block.maxnumf %a, %b : f32
    block.yield %c
  }
  %shifted = block.subf %row, %top : tensor<64xf32>
  %weights = block.exp %shifted : tensor<64xf32>
  %total = block.reduce %weights {axis = 0} : f32 with (%a: f32, %b: f32) {
    %c = block.addf %a, %b : f32
    block.yield %c
  }
  %shares = block.divf %weights, %total : tensor<64xf32>
  block.store %x[0; 64 by 1], %shares
  block.yield
}

// -----

// Here the other elements of that row would turn into NaN.
// CHECK-LABEL: @shifted
// CHECK: block.maxnumf
block.kernel @shifted(%x: !pto.ptr<f32>) {
  %zero = block.constant 0.0 : f32
  %row = block.load %x[0; 64 by 1], %zero : tensor<64xf32>
  %top = block.reduce %row {axis = 0} : f32 with (%a: f32, %b: f32) {
    %c = block.maxnumf %a, %b : f32
    block.yield %c
  }
  %shifted = block.subf %row, %top : tensor<64xf32>
  block.store %x[0; 64 by 1], %shifted
  block.yield
}
