"""PyTorch to Linalg on tensors: ATen graphs directly, and Torch-dialect text through torch-mlir."""
