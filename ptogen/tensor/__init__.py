"""The tensor level: importers, the block program, its passes and its lowering to the PTO dialect."""

# A gather's table starts this many elements before its pointer, since the instruction skips a negative index.
GATHER_MARGIN = 2**24
