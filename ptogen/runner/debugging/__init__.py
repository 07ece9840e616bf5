"""From a wrong value back to its lines. A launch is replayed with a journal of its accesses; see docs/debugging.md."""
