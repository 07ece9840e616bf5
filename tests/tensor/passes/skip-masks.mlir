// RUN: ptogen opt %s -p skip-masks | filecheck %s

// The scalar unit tells from the end of the range whether the mask is all true.
// ARGS: 511
// ARGS: 512
// ARGS: -1
// CHECK: %[[whole:.*]] = block.cmpi.slt %c511, %{{.*}} : i1
// CHECK-NEXT: block.if %[[whole]] : tensor<512xf32> then {
// CHECK-NEXT: block.yield %row
// CHECK-NEXT: } else {
// CHECK-NEXT: block.iota
block.kernel @bounded(%x: !pto.ptr<f32>, %n: i32) {
  %fill = block.constant 9.0 : f32
  %row = block.load %x[0; 512 by 1], %fill : tensor<512xf32>
  %at = block.iota : tensor<512xi32>
  %live = block.cmpi.slt %at, %n : tensor<512xi1>
  %masked = block.select %live, %row, %fill : tensor<512xf32>
  block.store %x[0; 512 by 1], %masked
  block.yield
}
