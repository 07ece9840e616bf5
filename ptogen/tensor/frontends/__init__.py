"""Python objects to MLIR text, by way of their own optional packages."""
