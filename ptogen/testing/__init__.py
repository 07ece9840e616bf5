"""For a user's own tests: goldens, and the pytest plugin."""
