"""The passes that fit a block program to the machine. pipeline.py names and orders them."""
