"""What the importers share: walking ops, the meaning of scalar functions and structured ops, and control flow."""
