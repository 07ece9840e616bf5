"""Instruction selection: from a placed block program to the PTO dialect."""
