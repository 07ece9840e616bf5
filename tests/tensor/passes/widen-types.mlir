// RUN: ptogen opt %s -p widen-types,share | filecheck %s

// Bytes are computed in i32, wrapped by two shifts, and narrowed only for memory.
// ARGS:
// CHECK: block.muli {{.*}} : tensor<1x32xi32>
// CHECK: block.shli
// CHECK-NEXT: block.shrsi
// CHECK: block.fptosi {{.*}} : tensor<1x32xi8>
block.kernel @bytes(%x: !pto.ptr<i8>) {
  %zero = block.constant 0 : i8
  %c100 = block.constant 100 : i8
  %row = block.load %x[0; 1 by 1; 32 by 1], %zero : tensor<1x32xi8>
  %scaled = block.muli %row, %c100 : tensor<1x32xi8>
  block.store %x[0; 1 by 1; 32 by 1], %scaled
  block.yield
}
