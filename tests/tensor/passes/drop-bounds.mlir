// RUN: ptogen opt %s -p drop-bounds | filecheck %s

// The bound goes, and a check at run time stands in for it.
// ARGS: grid=3
// CHECK-LABEL: @never_positive
// CHECK: block.assert
// CHECK-NEXT: block.load %x[0; 8 by 1],
block.kernel @never_positive(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>) {
  %id = block.program_id {axis = 0} : i32
  %step = block.constant -8 : i32
  %shift = block.constant 0 : i32
  %back = block.muli %id, %step : i32
  %low = block.addi %back, %shift : i32
  %zero = block.constant 0.0 : f32
  %row = block.load %x[0; 8 by 1 live %low], %zero : tensor<8xf32>
  block.store %out[0; 8 by 1], %row
  block.yield
}

// -----

// Program 0 skips an element.
// ARGS: grid=3
// CHECK-LABEL: @positive_at_first
// CHECK: block.load %x[0; 8 by 1 live %low]
block.kernel @positive_at_first(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>) {
  %id = block.program_id {axis = 0} : i32
  %step = block.constant -8 : i32
  %shift = block.constant 1 : i32
  %back = block.muli %id, %step : i32
  %low = block.addi %back, %shift : i32
  %zero = block.constant 0.0 : f32
  %row = block.load %x[0; 8 by 1 live %low], %zero : tensor<8xf32>
  block.store %out[0; 8 by 1], %row
  block.yield
}
