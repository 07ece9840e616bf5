"""Integer reasoning for the whole compiler. It knows no IR.

`polynomials` is the expression type with its intervals, `folding` the table of what each integer op means, and
`values` reads SSA values as polynomials.
"""
