"""The outline of source code, from its syntax tree and its language's table."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, repeat
from operator import add

from tree_sitter import Node

from lineal_server import limits
from lineal_server.inheritance.outlines import recovery
from lineal_server.inheritance.outlines.bodies import MARK, without_bodies
from lineal_server.inheritance.outlines.languages import Language
from lineal_server.inheritance.outlines.outline import GAP, TOP, Entry, Kind
from lineal_server.inheritance.outlines.parsing import parse
from lineal_server.inheritance.outlines.passages import clipped, passages
from lineal_server.inheritance.outlines.signatures import one_line, summary_of

LONGEST_PARSED = 5 * limits.MIB
"""A syntax tree takes many times the memory of its source."""
MINIFIED_LINE_BYTES = 1000
DEEPEST_NESTING = 24
HEADER_CHARS = 1500
ALIAS_CHARS = 240
VALUE_CHARS = 100
DOCUMENTATION_BYTES = 600
MARKER_CHARS = 24
"""A decorator such as @cached_property says how to call a thing; long arguments are configuration."""

# What a definition's value or type makes of it, as in `const f = () => {}` or `type T struct {}`.
_SHAPES = {
    **dict.fromkeys(("arrow_function", "function_expression", "generator_function"), Kind.FUNCTION),
    **dict.fromkeys(("class", "object", "object_type", "struct_type", "interface_type"), Kind.TYPE),
    **{f"{word}_specifier": Kind.TYPE for word in ("struct", "union", "enum", "class")},
}
_COMMENTS = {"comment", "documentation_comment", "line_comment", "block_comment"}
_ATTACHED = {*_COMMENTS, "attribute_item", "decorator"}
_NAME_FIELDS = "name", "declarator", "left", "property", "key", "method"
_NAME_HOLDERS = {"variable_declaration", "variable_declarator", "function_declarator"}
_IDENTIFIER = re.compile(r"[~#]?[\w$]+[?!]?")
_GENERICS = re.compile(r"[<\[].*", re.DOTALL)


def outline_code(text: str, language: Language) -> list[Entry]:
    source = text.encode(errors="replace")
    is_minified = len(source) > MINIFIED_LINE_BYTES * (source.count(b"\n") + 1)
    if is_minified or len(source) > LONGEST_PARSED:
        return []
    if language.macros:
        source = language.macros.sub(rb"\1", source)
    for parsed in dict.fromkeys([without_bodies(source, language), source]):
        if root := parse(parsed, language):
            reader = _Reader(text, parsed, language)
            reader.read(root, TOP, 0)
            if parsed == source or reader.blanks == parsed.count(MARK):
                found = reader.entries
                found = recovery.recovered(found, text, language) if root.has_error else found
                return _with_passages(found, text)
    return []


class _Reader:
    def __init__(self, text: str, source: bytes, language: Language) -> None:
        self.entries: list[Entry] = []
        self.blanks = 0
        """How many blanked bodies have turned out to be those of functions."""
        self._text = text
        self._source = source
        self._language = language
        self._line_starts = [0, *accumulate(map(add, map(len, text.split("\n")), repeat(1)))]

    def read(
        self, holder: Node, parent: int, nesting: int, prefix: str = "", outer: Sequence[Node] = ()
    ) -> None:
        """`outer` are the comments and wrappers that lead up to the first definition in `holder`."""
        if nesting > DEEPEST_NESTING:
            return
        language, leading = self._language, list(outer)
        wraps = holder.type in language.wrappers
        previous_row = -1
        for node in holder.children if wraps else holder.named_children:
            node_type = node.type
            if node_type in _ATTACHED and not (wraps and node_type == "decorator"):
                if node.start_point.row != previous_row:
                    leading.append(node)
                continue
            if node.is_named and node_type in language.definitions:
                self._define(node, parent, nesting, prefix, leading)
            elif node_type in language.wrappers:
                self.read(node, parent, nesting + 1, prefix, [*leading, node])
            elif node_type in language.containers or node_type == "ERROR":
                self.read(node, parent, nesting + 1)
            elif wraps:
                prefix += self._prefix(node)
                continue
            leading, previous_row = [], _last_row(node)

    def _prefix(self, node: Node) -> str:
        if node.type in ("(", ",", ";", "\n"):
            return ""
        written = self._between(node.start_byte, node.end_byte, ALIAS_CHARS)
        is_configuration = (
            node.type == "decorator" and "(" in written and len(written) > MARKER_CHARS
        )
        return "" if is_configuration else f"{written} "

    def _define(
        self, node: Node, parent: int, nesting: int, prefix: str, leading: Sequence[Node]
    ) -> None:
        kind, body = _kind_and_body(node, self._language.definitions[node.type])
        name, owner, is_callable = self._name(node)
        if kind == Kind.FIELD and parent == TOP:
            return
        if node.type.endswith("_specifier") and body is None:
            return  # It only mentions the type.
        owner = owner or (self.entries[parent].name if parent != TOP else "")
        if is_callable and kind != Kind.TYPE:
            kind = Kind.FUNCTION
        if (
            kind == Kind.FUNCTION
            and owner
            and (name == owner or name in self._language.constructors)
        ):
            kind = Kind.CONSTRUCTOR
        elif kind == Kind.VALUE and parent != TOP:
            kind = Kind.FIELD

        row, starts = node.start_point.row, self._line_starts
        first_row, comments = _lead(row, leading)
        self.entries.append(
            Entry(
                kind,
                name,
                starts[first_row],
                min(starts[_last_row(node) + 1], len(self._text)),
                starts[row],
                self._signature(node, body, kind, prefix),
                parent,
                self._summary(body, comments),
                owner,
            )
        )
        if kind == Kind.TYPE and body is not None:
            self.read(body, len(self.entries) - 1, nesting + 1, outer=_comments_before(body, node))
        elif body is not None:
            self.blanks += self._source.count(MARK, body.start_byte, body.end_byte)

    def _name(self, node: Node) -> tuple[str, str, bool]:
        """Its name, the type that it names as its owner, and whether it is declared as a function."""
        receiver, is_callable = node.child_by_field_name("receiver"), False
        for _ in range(DEEPEST_NESTING):
            if node.child_by_field_name("scope") or node.type == "member_expression":
                break
            if (inner := _name_holder(node)) is None:
                break
            is_callable |= inner.type == "function_declarator"
            if (node := inner).child_count == 0:
                break
        written = self._between(node.start_byte, node.end_byte, ALIAS_CHARS)
        if written.isidentifier() and not receiver:
            return written, "", is_callable
        if receiver:
            holder = self._between(receiver.start_byte, receiver.end_byte, ALIAS_CHARS)
            written = f"{_GENERICS.sub('', holder)}.{written}"
        parts = ["", "", *_IDENTIFIER.findall(_GENERICS.sub("", written))]
        *_, owner, name = (part for part in parts if part != "prototype")
        return name, "" if owner in ("module", "exports") else owner, is_callable

    def _signature(self, node: Node, body: Node | None, kind: str, prefix: str) -> str:
        end, most = node.end_byte, HEADER_CHARS
        if body is not None:
            before = body.prev_named_sibling if kind == Kind.CONSTRUCTOR else None
            end = (
                before if before and before.type == "field_initializer_list" else body
            ).start_byte
            if body.type in ("struct_type", "interface_type"):
                end = max(self._source.find(b"{", end, body.end_byte), end)
        elif kind not in (Kind.FUNCTION, Kind.CONSTRUCTOR):
            most = ALIAS_CHARS if kind == Kind.TYPE else VALUE_CHARS
        header = one_line(prefix + self._between(node.start_byte, end, 4 * most), self._language)
        if end - node.start_byte > 4 * most:
            header += f" {GAP}"
        elif body is not None and node.type == "type_definition":
            alias = self._between(body.end_byte, node.end_byte, VALUE_CHARS)
            header = " ".join([header, GAP, *alias.split()])
        return clipped(header.rstrip(";"), most)

    def _summary(self, body: Node | None, comments: Sequence[Node]) -> str:
        if self._language.docstrings and body is not None and body.named_child_count:
            first = body.named_child(0)
            if first and first.type == "expression_statement":
                first = first.named_child(0)
            if first and first.type == "string":
                # Its first and last nodes are its quotes.
                start, end = first.children[0].end_byte, first.children[-1].start_byte
                return summary_of(self._between(start, end, DOCUMENTATION_BYTES))
        if not comments:
            return ""
        return summary_of(
            self._between(comments[0].start_byte, comments[-1].end_byte, DOCUMENTATION_BYTES)
        )

    def _between(self, start: int, end: int, most: int) -> str:
        return self._source[start : min(end, start + most)].decode(errors="ignore")


def _kind_and_body(node: Node, kind: str) -> tuple[str, Node | None]:
    body = node.child_by_field_name("body")
    if body is not None or kind in (Kind.FUNCTION, Kind.CONSTRUCTOR):
        is_data = kind == Kind.FIELD or (body and body.type == "ordered_field_declaration_list")
        return kind, None if is_data else body
    for shape in filter(None, map(node.child_by_field_name, ("value", "right", "type"))):
        if shape.type in _SHAPES:
            body = shape.child_by_field_name("body")
            if body is not None or not shape.type.endswith("_specifier"):
                return _SHAPES[shape.type], body or shape
    return kind, None


def _name_holder(node: Node) -> Node | None:
    """The child in which a definition's name lies. An `impl` or an embedded field has only a type."""
    return (
        next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
        or next((child for child in node.named_children if child.type in _NAME_HOLDERS), None)
        or node.child_by_field_name("type")
    )


def _comments_before(body: Node, definition: Node) -> list[Node]:
    """Some grammars leave the comments on a body's first member outside of that body."""
    return [
        child
        for child in definition.named_children
        if child.type in _COMMENTS
        and definition.start_point.row < child.start_point.row < body.start_point.row
    ]


def _lead(row: int, leading: Sequence[Node]) -> tuple[int, list[Node]]:
    """The first row of a definition with all that stands right above it, and those comments."""
    comments = []
    for above in reversed(leading):
        if _last_row(above) < row - 1:
            break
        row = min(row, above.start_point.row)
        if above.type in _COMMENTS:
            comments.append(above)
    return row, comments[::-1]


def _last_row(node: Node) -> int:
    row, column = node.end_point
    return row - 1 if column == 0 and row > node.start_point.row else row


def _with_passages(definitions: Sequence[Entry], text: str) -> list[Entry]:
    """Add what lies between the definitions, such as imports and a script's statements."""
    entries: list[Entry] = []
    moved, covered = {TOP: TOP}, 0
    for index, entry in enumerate(definitions):
        if entry.parent == TOP:
            if text[covered : entry.start].strip():
                entries += _between(text, covered, entry.start)
            covered = max(covered, entry.end)
        moved[index] = len(entries)
        entries.append(entry.under(moved[entry.parent]))
    return [*entries, *_between(text, covered, len(text))]


def _between(text: str, start: int, end: int) -> Iterator[Entry]:
    return (each for each in passages(text, start, end) if _IDENTIFIER.search(each.signature))
