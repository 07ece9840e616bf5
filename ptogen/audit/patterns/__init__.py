"""The pattern library."""

from ptogen.audit.patterns import arithmetic, costs, cube, movement

PATTERNS = (*movement.PATTERNS, *cube.PATTERNS, *arithmetic.PATTERNS, *costs.PATTERNS)
