"""The IR: types, attributes, operations, their declarations, a builder and a printer."""
