"""Evaluates C++ expressions to terms."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from ptogen.diff import algebra
from ptogen.diff.algebra import integer
from ptogen.diff.steps import Memory, Place, State, Variable
from ptogen.diff.syntax import CppType, Node, NotUnderstood
from ptogen.diff.terms import BOOL, Term, local, record, term

_LITERALS = ("INTEGER_LITERAL", "FLOATING_LITERAL", "CHARACTER_LITERAL", "CXX_BOOL_LITERAL_EXPR", "CXX_UNARY_EXPR")
_RELATIONS = ("==", "!=", "<", "<=", ">", ">=")
_FLOATS = ("FLOAT", "DOUBLE")
UNSET = term("unset")


@dataclass(eq=False)
class Closure:
    """What a lambda's body can see."""

    node: Node
    variables: dict[Node, Place]
    this: Place | None


def pointee(pointer: Term) -> Place:
    return pointer.detail if pointer.kind == "local" and isinstance(pointer.detail, Variable) else Memory(pointer)


def array(type_: CppType, values: list[Term]) -> Term:
    return record(type_.name, {str(index): value for index, value in enumerate(values)})


def constant(number: float, type_: CppType) -> Term:
    if type_.integer:
        return integer(type_.integer.wrap(int(number)) if type_.integer is not BOOL else bool(number))
    if type_.kind == "FLOAT" and abs(number) < 3.4e38:
        number = struct.unpack("f", struct.pack("f", number))[0]
    return term("float", repr(float(number)))


def converted(value: Term, source: CppType, target: CppType) -> Term:
    if source.name == target.name or (target.kind not in (*_FLOATS, "VOID") and not target.integer):
        return value
    if source.integer and target.integer:
        return algebra.convert(value, target.integer)
    if target.kind in _FLOATS and value.kind in ("float", "integer"):
        return constant(source.integer.wrap(value.detail) if source.integer else float(value.detail), target)
    return term("convert", f"{target.name} from {source.name}", value, range_=target.integer)


def zero(type_: CppType, node: Node) -> Term:
    return aggregate(type_, [], node, zero) if type_.kind == "RECORD" else constant(0, type_)


def aggregate(type_: CppType, values: list[Term], node: Node, rest: Callable[[CppType, Node], Term]) -> Term:
    """A plain struct. Its fields go by position, since their names make no difference."""
    members = [Node(field, node.tree) for field in type_.raw.get_fields()]
    if any(member.code or member.type.kind == "CONSTANTARRAY" for member in members):
        raise NotUnderstood(node, "a struct with arrays, bit fields or default values")
    filled = values + [rest(member.type, node) for member in members[len(values) :]]
    return record(
        "struct",
        {str(member.cursor.get_field_offsetof()): value for member, value in zip(members, filled, strict=True)},
    )


class Expressions(ABC):
    def __init__(self, state: State) -> None:
        self.state = state
        self.variables: dict[Node, Place] = {}
        self.this: Place | None = None

    @abstractmethod
    def call(self, node: Node) -> Term | Place: ...

    def value(self, node: Node) -> Term:
        result = self.evaluate(node)
        return result if isinstance(result, Term) else self.state.read(result, node)

    def place(self, node: Node) -> Place:
        result = self.evaluate(node)
        return self.state.variable(result) if isinstance(result, Term) else result

    def decayed(self, node: Node) -> Term:
        """The value, or for an array the address of its first element."""
        if node.type.holds_descriptors and isinstance(place := self.place(node), Variable):
            return local(Variable(place.cell, (*place.path, "0")))
        return self.value(node)

    def truth(self, node: Node) -> Term:
        return algebra.convert(self.value(node), BOOL)

    def evaluate(self, node: Node) -> Term | Place:
        kind = node.kind
        if kind in _LITERALS and node.constant is not None:
            return constant(node.constant, node.type)
        if kind.endswith("CAST_EXPR") or kind in ("UNEXPOSED_EXPR", "PAREN_EXPR"):
            return self._conversion(node)
        method = getattr(self, f"_{kind.lower()}", None)
        if method is None:
            raise NotUnderstood(node, f"an expression of kind {kind.lower()}")
        result: Term | Place = method(node)
        return result

    def _conversion(self, node: Node) -> Term | Place:
        if not node.code:  # a default argument, or T()
            if node.constant is not None:
                return constant(node.constant, node.type)
            return integer(0) if node.type.kind == "POINTER" else term("default", node.type.name)
        if len(node.code) > 1 and node.kind == "UNEXPOSED_EXPR":
            raise NotUnderstood(node, "this expression")
        inner = node.code[-1]
        if inner.type.kind == "CONSTANTARRAY" and inner.kind != "STRING_LITERAL":
            return self.evaluate(inner) if node.type.kind == "CONSTANTARRAY" else self.decayed(inner)
        is_tile_storage = inner.type.is_descriptor and node.kind == "UNEXPOSED_EXPR" and node.type.kind == "RECORD"
        if inner.type.name == node.type.name or is_tile_storage:
            return self.evaluate(inner)
        if node.type.kind == "RECORD" or node.casts_to_reference:
            raise NotUnderstood(node, "a cast to a reference or to a base class")
        value = self.value(inner)
        if value.kind == "local" and node.type.name.removeprefix("const ") != inner.type.name:
            raise NotUnderstood(node, "a cast of a pointer to a local variable")
        return converted(value, inner.type, node.type)

    def _cxx_null_ptr_literal_expr(self, node: Node) -> Term:
        return integer(0)

    def _string_literal(self, node: Node) -> Term:
        return term("string", node.name)

    def _decl_ref_expr(self, node: Node) -> Term | Place:
        target = node.referenced
        if target in self.variables:
            return self.variables[target]
        if node.constant is not None:
            return constant(node.constant, node.type)
        if target is None or target.is_users:
            raise NotUnderstood(node, f"the use of {node.name}, which is no local variable and no constant number")
        return term("library", target.cursor.get_usr(), label=node.name)

    def _member_ref_expr(self, node: Node) -> Term | Place:
        member = node.referenced
        if member is None or member.kind != "FIELD_DECL":
            return self._decl_ref_expr(node)
        holder, offset = self.object_of(node), member.cursor.get_field_offsetof()
        if isinstance(holder, Memory):
            return Memory(algebra.add(holder.address, integer(offset // 8)))
        return Variable(holder.cell, (*holder.path, str(offset)))

    def object_of(self, member: Node) -> Place:
        """What stands before the dot or arrow."""
        base = member.code[0] if member.code else None
        if base is None or (
            base.type.kind == "POINTER" and any(each.kind == "CXX_THIS_EXPR" for each in base.walk()[:3])
        ):
            if self.this is None:
                raise NotUnderstood(member, "a member outside a call")
            return self.this
        return pointee(self.value(base)) if base.type.kind == "POINTER" else self.place(base)

    def _array_subscript_expr(self, node: Node) -> Place:
        base, index = sorted(node.code, key=lambda each: each.type.kind != "POINTER")
        if base.type.kind != "POINTER":
            raise NotUnderstood(node, "this subscript")
        pointer, offset = self.value(base), self.value(index)
        first = pointee(pointer)
        if isinstance(first, Memory):
            return Memory(algebra.add(pointer, offset, base.type.step))
        holder = Variable(first.cell, first.path[:-1])
        if first.path[-1:] != ("0",) or self.state.read(holder, node).detail[0] == "struct":
            raise NotUnderstood(node, "a subscript of a pointer to a local variable")
        return Variable(first.cell, (*holder.path, offset if offset.number is None else str(offset.number)))

    def _lambda_expr(self, node: Node) -> Term:
        if any(each.kind == "VARIABLE_REF" and each.referenced not in self.variables for each in node.children):
            raise NotUnderstood(node, "a capture with an initializer")
        variables, fields = dict(self.variables), [Node(each, node.tree) for each in node.type.raw.get_fields()]
        copies = [field.location for field in fields if not field.type.is_reference]
        # libclang does not list implicit captures, but their fields stand where the variables are first named.
        if len(copies) < len(fields) and any(field.type.is_reference and field.location in copies for field in fields):
            raise NotUnderstood(node, "a lambda in a macro that captures both by copy and by reference")
        for use in node.walk() if copies else ():
            name = use.referenced if use.kind in ("DECL_REF_EXPR", "VARIABLE_REF") else None
            if name in self.variables and use.location in copies:
                if isinstance(place := self.variables[name], Memory):
                    raise NotUnderstood(use, "a lambda's copy of an object")
                variables[name] = self.state.variable(self.state.read(place, use), name, is_copy=True)
        return local(Closure(node, variables, self.this))

    def _init_list_expr(self, node: Node) -> Term:
        if any(each.kind == "UNEXPOSED_EXPR" and each.type.kind == "VOID" for each in node.code):
            raise NotUnderstood(node, "a designated initializer")
        values = [self.value(each) for each in node.code]
        if node.type.kind == "RECORD":
            return aggregate(node.type, values, node, zero)
        if node.type.holds_descriptors:
            if len(values) != node.type.raw.element_count or node.code[0].type.name != node.type.element.name:
                raise NotUnderstood(node, "an initializer that does not list each element")
            return array(node.type, values)
        if node.type.kind in ("CONSTANTARRAY", "VOID"):
            return term("list", None, *values)
        return converted(values[0], node.code[0].type, node.type) if values else zero(node.type, node)

    def _call_expr(self, node: Node) -> Term | Place:
        return self.call(node)

    def _conditional_operator(self, node: Node) -> Term | Place:
        condition, yes, no = node.code
        truth = self.truth(condition)
        if truth.number is not None:
            return self.evaluate(yes if truth.number else no)
        chosen = algebra.choose(truth, self._guarded(truth, yes), self._guarded(algebra.negate(truth), no))
        return self.state.variable(chosen, is_copy=True)  # C++ may refer to the chosen variable itself

    def _guarded(self, condition: Term, node: Node) -> Term:
        """Evaluates what runs only if the condition holds."""
        mark = self.state.mark()
        with self.state.block() as steps:
            value = self.value(node)
        if any(self.state.values[cell] is not old for cell, old in self.state.assigned_since(mark).items()):
            raise NotUnderstood(node, "an assignment inside a conditional expression")
        if steps:
            self.state.steps.append(self.state.step("branch", {"condition": condition}, node))
            self.state.steps[-1].blocks = [steps, []]
        return value

    def _unary_operator(self, node: Node) -> Term | Place:
        (operand,), operator = node.code, node.operator
        if operator == "*":
            return pointee(self.value(operand))
        if operator == "&":
            place = self.place(operand)
            return local(place) if isinstance(place, Variable) else place.address
        if operator.lstrip("x") in ("++", "--"):
            place = self.place(operand)
            old = self.state.read(place, operand)
            one = integer(1) if node.type.integer else constant(1, node.type)
            self.state.write(place, self._arithmetic(operator[-1], old, one, node.type, node.type), operand)
            return old if operator[0] == "x" else place
        value, type_ = self.value(operand), node.type.integer
        if operator == "!":
            return algebra.negate(algebra.convert(value, BOOL))
        if operator == "+":
            return value
        if type_ and operator in "-~":
            return algebra.binary("-", integer(-(operator == "~")), value, type_)
        return constant(-float(value.detail), node.type) if value.kind == "float" else term(operator, None, value)

    def _binary_operator(self, node: Node) -> Term | Place:
        (left, right), operator = node.code, node.operator
        if operator == "=":
            value, place = self.value(right), self.place(left)
            self.state.write(place, value, left)
            return place
        if operator == ",":
            self.evaluate(left)
            return self.evaluate(right)
        if operator in ("&&", "||"):
            first = self.truth(left)
            reached = first if operator == "&&" else algebra.negate(first)
            return first if reached.number == 0 else algebra.logic(operator[0], first, self._guarded(reached, right))
        lhs, rhs = self.value(left), self.value(right)
        if operator in _RELATIONS and left.type.integer:
            return algebra.compare(operator, lhs, rhs, left.type.integer)
        if operator in _RELATIONS:
            return term(f"{operator}.", left.type.name, lhs, rhs, range_=BOOL)
        if right.type.kind == "POINTER":
            if left.type.kind == "POINTER":
                return term("distance", right.type.step, lhs, rhs)
            return algebra.add(rhs, lhs, right.type.step)
        return self._arithmetic(operator, lhs, rhs, node.type, node.type)

    def _compound_assignment_operator(self, node: Node) -> Place:
        (left, right), operator = node.code, node.operator[:-1]
        rhs, place = self.value(right), self.place(left)
        # clang has already brought the right side to the type in which the operation is done.
        wide = left.type if left.type.kind == "POINTER" or operator in ("<<", ">>") else right.type
        lhs = converted(self.state.read(place, left), left.type, wide)
        self.state.write(place, self._arithmetic(operator, lhs, rhs, wide, left.type), left)
        return place

    @staticmethod
    def _arithmetic(operator: str, lhs: Term, rhs: Term, type_: CppType, result: CppType) -> Term:
        if type_.kind == "POINTER":
            return algebra.add(lhs, rhs, type_.step if operator == "+" else -type_.step)
        if type_.integer:
            return converted(algebra.binary(operator, lhs, rhs, type_.integer), type_, result)
        return converted(term(f"{operator}.", type_.name, lhs, rhs), type_, result)
