"""Makes tiles mean what their text says, where the plain instruction would read other bytes."""
