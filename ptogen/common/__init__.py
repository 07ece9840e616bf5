"""What every part uses: places and messages, reading and writing, and the templates."""
