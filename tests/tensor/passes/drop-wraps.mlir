// RUN: ptogen opt %s -p drop-wraps | filecheck %s

// The store ends where the load would wrap.
// ARGS: 3 9
// CHECK-LABEL: @masked
// CHECK: block.load %x[%first; 16 by 1 live 0 to %{{.*}}]
block.kernel @masked(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %first: i64, %n: i64) {
  %left = block.subi %n, %first : i64
  %zero = block.constant 0.0 : f32
  %row = block.load %x[0; 16 by 1 from %first mod %n], %zero : tensor<16xf32>
  block.store %out[0; 16 by 1 live 0 to %left], %row
  block.yield
}

// -----

// The wrapped elements are stored.
// ARGS: 3 9
// CHECK-LABEL: @stored
// CHECK: block.load %x[0; 16 by 1 from %first mod %n]
block.kernel @stored(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %first: i64, %n: i64) {
  %left = block.subi %n, %first : i64
  %zero = block.constant 0.0 : f32
  %row = block.load %x[0; 16 by 1 from %first mod %n], %zero : tensor<16xf32>
  block.store %out[0; 16 by 1], %row
  block.yield
}
