"""The pattern library."""

from ptogen.audit.patterns import a5, arithmetic, costs, cube, movement

PATTERNS = (*movement.PATTERNS, *cube.PATTERNS, *arithmetic.PATTERNS, *a5.PATTERNS, *costs.PATTERNS)
