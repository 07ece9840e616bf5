"""Passes over the PTO dialect. `pipeline.py` lists them in order."""
