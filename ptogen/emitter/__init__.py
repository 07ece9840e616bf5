"""Writes verified, planned and synchronised PTO IR as C++."""
