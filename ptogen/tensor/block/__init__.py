"""The block program: the middle form that every tensor-level importer builds and that lowers to the PTO dialect."""
