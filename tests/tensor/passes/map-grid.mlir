// RUN: ptogen opt %s -p map-grid | filecheck %s

// ARGS: grid=7,5,3
// CHECK: @numbered({{.*}} %grid_x: i32 {from = {grid = 0}}
// CHECK-SAME: grid = {{.*}}"min"{{.*}}, 48]
// CHECK: block.for {{.*}} do (%program: i64)
// CHECK: block.remsi %program
block.kernel @numbered(%out: !pto.ptr<i32>) {
  %x = block.program_id {axis = 0} : i32
  %y = block.program_id {axis = 1} : i32
  %width = block.num_programs {axis = 0} : i32
  %row = block.muli %y, %width : i32
  %place = block.addi %row, %x : i32
  block.store %out[%place], %place
  block.yield
}

// -----

// A grid that the cores cover needs no loop.
// ARGS:
// CHECK: @few({{.*}}grid = [4]
// CHECK-NOT: block.for
block.kernel @few(%out: !pto.ptr<i32>) attributes {grid = [2, 2]} {
  %y = block.program_id {axis = 1} : i32
  block.store %out[%y], %y
  block.yield
}
