"""The tensor level: importers, the block program, its passes and its lowering to the PTO dialect."""
