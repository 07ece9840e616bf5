"""What touches which bytes, and what is ordered before what. Planning, sync, `check` and `audit` all build on it."""
