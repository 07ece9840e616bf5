"""The MLIR reader. `ptogen.dialects.parse` is the way in."""
