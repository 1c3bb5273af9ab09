"""Which definitions of other files a file uses, as far as names and imports can tell.

No compiler runs, so each use has a likelihood from 0 to 1.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from lineal_server.inheritance.cache import Cache
from lineal_server.inheritance.document import CACHED_CHARS, Document
from lineal_server.inheritance.fragment import Fragment
from lineal_server.inheritance.outlines.languages import Visibility
from lineal_server.inheritance.outlines.outline import Kind
from lineal_server.inheritance.ranking.modules import Modules
from lineal_server.text.words import names

RE_EXPORTED = 0.7
"""A name from somewhere below a package that the file imports."""
UNIMPORTED = 0.6
"""A name from anywhere, in a language that needs no import for it."""
COINCIDENCE = 0.02
"""The same name, with nothing else to connect the two files."""
INHERITED = 0.9
"""A member of a type that a used type extends."""
RETURNED = 0.7
"""A member of a type that stands in the signature of something used."""
NEARBY_MEMBER = 0.45
"""A member of an unmentioned type, in a file that this one can see."""
ANY_MEMBER = 0.12
"""A member of any other type, whose instance may have been passed in."""
OWN_MEMBER = 0.5
"""The file has a member of that name itself."""
BUILT_IN_MEMBER = 0.25
"""A name such as `append` mostly means the member of a built-in type."""
MOST_NAMESAKES = 300
"""A name with more definitions than this says nothing."""

_BUILT_IN_MEMBERS = frozenset(
    names(
        "add append clear clone close concat copy count decode encode extend filter find format "
        "forEach get has index insert items iter join keys len length map name next pop push read "
        "remove replace set setdefault size slice sort split toString update value values write "
        "Close Error Len Lock Name String Unlock Write"
    )
)

Ref = tuple[int, int]
"""A file's index, and an index into its outline."""

Owner = tuple[str, str]
"""A type's folder and name."""
Definition = tuple[Ref, Owner]
Likelihoods = list[tuple[Ref, float]]


class _Index(NamedTuple):
    """The definitions of one family of languages, by name."""

    tops: dict[str, list[Definition]]
    members: dict[str, list[Definition]]


class _Sight:
    """How likely a name in one file is to mean a definition in each other file."""

    def __init__(self, modules: Modules, file: int, uri: str, document: Document) -> None:
        self._parts, visibility = modules.parts, _visibility(document)
        self._imported, below = modules.links(uri, document.references.imports)
        package = () if visibility is Visibility.NONE else modules.in_folder[modules.folders[file]]
        self.near: dict[int, float] = dict.fromkeys(below, RE_EXPORTED)
        self.near |= dict.fromkeys([*self._imported, *package], 1)
        self.sees_all = visibility is Visibility.ALL
        self._far = UNIMPORTED if self.sees_all else COINCIDENCE
        self._unqualified = (
            dict.fromkeys(package, 1) if visibility is Visibility.FOLDER else self.near
        )

    def bare(self, other: int) -> float:
        return self._unqualified.get(other, self._far)

    def through(self, qualifier: str, other: int) -> float:
        """For `qualifier.name`, where the name is at the top of `other`."""
        if qualifier in self._parts[other]:
            return 1 if other in self.near else ANY_MEMBER
        return ANY_MEMBER if other in self._imported else COINCIDENCE


class Symbols:
    """The definitions in a set of files of code."""

    def __init__(self, files: Sequence[tuple[str, Document]]) -> None:
        self.uris = [uri for uri, _ in files]
        self.documents = [document for _, document in files]
        self.modules = Modules(self.uris)
        self._families = [_family(document) for document in self.documents]
        self._indexes = {family: self._index(family) for family in {*self._families}}
        self._uses: dict[int, Mapping[Ref, float]] = {}
        self._types: dict[Ref, Sequence[Ref]] = {}

    def _index(self, family: str) -> _Index:
        index = _Index({}, {})
        for file, document in enumerate(self.documents):
            if self._families[file] == family:
                # Where no import is needed, what lies around a type is mostly a namespace.
                in_namespaces = _visibility(document) is not Visibility.NONE
                folder = self.modules.folders[file]
                for at, entry in enumerate(document.outline):
                    owner = "" if in_namespaces and entry.kind == Kind.TYPE else entry.owner
                    by_name = index.members if owner else index.tops
                    by_name.setdefault(entry.name, []).append(((file, at), (folder, owner)))
        for by_name in index:
            for name in [n for n, found in by_name.items() if not n or len(found) > MOST_NAMESAKES]:
                del by_name[name]
        return index

    def named(self, name: str) -> list[Definition]:
        indexes = (by_name for index in self._indexes.values() for by_name in index)
        return sorted(found for by_name in indexes for found in by_name.get(name, ()))

    def uses(self, file: int) -> Mapping[Ref, float]:
        if file not in self._uses:
            self._uses[file] = self._resolve(file)
        return self._uses[file]

    def in_sight(self, file: int) -> Iterable[int]:
        """The files whose definitions this one can use without another import."""
        sight = self._sight(file)
        return range(len(self.uris)) if sight.sees_all else sight.near

    def types_in(self, ref: Ref) -> Sequence[Ref]:
        """The types that a definition's signature names, each in the closest file that has it."""
        if ref not in self._types:
            self._types[ref] = tuple(self._find_types(ref))
        return self._types[ref]

    def _find_types(self, ref: Ref) -> Iterable[Ref]:
        file, at = ref
        entry = self.documents[file].outline[at]
        for name in dict.fromkeys(names(entry.signature)):
            if name != entry.name and name[0].isupper():
                found = [
                    (other, index)
                    for (other, index), _ in self._indexes[self._families[file]].tops.get(name, ())
                    if self.documents[other].outline[index].kind == Kind.TYPE
                ]
                if found:
                    yield max(found, key=lambda each: self.modules.closeness(file, each[0]))

    def _sight(self, file: int) -> _Sight:
        return _Sight(self.modules, file, self.uris[file], self.documents[file])

    def _resolve(self, file: int) -> dict[Ref, float]:
        document, sight = self.documents[file], self._sight(file)
        bare, qualified, _ = document.references
        tops, members = self._indexes[self._families[file]]
        own_tops = {entry.name for entry in document.outline if not entry.owner}
        own_members = {entry.name for entry in document.outline if entry.owner}
        uses: dict[Ref, float] = {}

        for name in _importable(document):
            if name in tops and name not in own_tops:
                _note(uses, [(ref, sight.bare(ref[0])) for ref, _ in tops[name] if ref[0] != file])
        for qualifier, name in qualified:
            if name in tops:
                others = (ref for ref, _ in tops[name] if ref[0] != file)
                _note(uses, [(ref, sight.through(qualifier, ref[0])) for ref in others])

        held, language = self._owners(uses), document.outline.language
        called = [name for _, name in qualified]
        called += bare if language and language.implicit_self else ()
        for name in filter(members.__contains__, dict.fromkeys(called)):
            scale = OWN_MEMBER if name in own_members else 1
            doubt = BUILT_IN_MEMBER if name in _BUILT_IN_MEMBERS else 1
            near = doubt * NEARBY_MEMBER
            far = near if sight.sees_all else doubt * ANY_MEMBER
            likelihoods = [
                (ref, scale * (held.get(owner) or (near if ref[0] in sight.near else far)))
                for ref, owner in members[name]
                if ref[0] != file
            ]
            _note(uses, likelihoods)
        return uses

    def _owners(self, uses: Mapping[Ref, float]) -> dict[Owner, float]:
        """How likely the file is to hold an instance of each type."""
        owners: dict[Owner, float] = {}
        waiting = [
            (ref, likelihood) for ref, likelihood in uses.items() if likelihood > NEARBY_MEMBER
        ]
        while waiting:
            ref, likelihood = waiting.pop()
            entry = self.documents[ref[0]].outline[ref[1]]
            key = self.modules.folders[ref[0]], entry.name
            if likelihood > max(owners.get(key, 0), NEARBY_MEMBER):
                owners[key] = likelihood
                fading = INHERITED if entry.kind == Kind.TYPE else RETURNED
                waiting += ((each, likelihood * fading) for each in self.types_in(ref))
        return owners


def _note(uses: dict[Ref, float], namesakes: Likelihoods) -> None:
    """Namesakes share one use, and the likeliest takes most of it."""
    total = sum({file: each * each for (file, _), each in namesakes}.values())
    least = max(COINCIDENCE, (COINCIDENCE * total) ** (1 / 3))
    for ref, each in namesakes:
        if each > least and (share := each**3 / total) > uses.get(ref, COINCIDENCE):
            uses[ref] = share


def _importable(document: Document) -> Sequence[str]:
    """The bare names that may come from another file, which some languages list in their imports."""
    language, (bare, _, imports) = document.outline.language, document.references
    listed = [path.rpartition("/")[2] for path in imports]
    lists_names = language and "names" in language.imports.groupindex
    return listed if lists_names and "*" not in listed else bare


def _family(document: Document) -> str:
    language = document.outline.language
    return language.family if language else ""


def _visibility(document: Document) -> Visibility:
    language = document.outline.language
    return language.visibility if language else Visibility.NONE


_symbols: Cache[tuple[tuple[str, Document], ...], Symbols] = Cache(CACHED_CHARS // 2)


def symbols_of(code: Sequence[Fragment]) -> Symbols:
    """Siblings share one, and with it every use that has been resolved."""
    files = tuple((fragment.uri, fragment.document) for fragment in code)
    size = min(sum(len(fragment.content) for fragment in code), CACHED_CHARS // 3)
    return _symbols.get(files, lambda: Symbols(files), size)
