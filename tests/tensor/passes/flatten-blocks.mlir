// RUN: ptogen opt %s -p flatten-blocks | filecheck %s

// Leading axes become rows, each with its own address.
// ARGS:
// CHECK: block.load %x[0; 6 by 1 at %{{.*}}; 8 by 1], %zero : tensor<6x8xf32>
// CHECK: block.negf {{.*}} : tensor<6x8xf32>
block.kernel @cube(%x: !pto.ptr<f32>, %out: !pto.ptr<f32>) {
  %zero = block.constant 0.0 : f32
  %all = block.load %x[0; 2 by 100; 3 by 10; 8 by 1], %zero : tensor<2x3x8xf32>
  %negated = block.negf %all : tensor<2x3x8xf32>
  block.store %out[0; 2 by 24; 3 by 8; 8 by 1], %negated
  block.yield
}
