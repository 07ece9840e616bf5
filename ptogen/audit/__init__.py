"""Explains a kernel from one traced run: its regions, the patterns in each, and what would make it faster."""
