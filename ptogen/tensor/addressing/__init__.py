"""Finds the strided transfers in accesses that an importer wrote as blocks of offsets and masks."""

from ptogen.tensor.addressing.accesses import structure_accesses
from ptogen.tensor.addressing.advances import carry_scalars
from ptogen.tensor.addressing.linear import LinearForms
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import Kernel


def recover_transfers(kernel: Kernel) -> None:
    builder = Builder(kernel)
    carry_scalars(builder, kernel.body)
    structure_accesses(LinearForms(builder), kernel.body)
