"""Inputs for a kernel that comes without data."""
