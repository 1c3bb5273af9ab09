"""Finding credentials in text, and masking them.

Each pattern is tried only where its cue stands, and cannot backtrack far, so the time is linear.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

MASK = "[masked by Lineal]"

Span = tuple[int, int]

_KEY_GAP = r"""(?:\\[rn]|[\s"'`+,\\#>*]|-(?!-)|\d{1,6}[\t:|?]){0,200}+"""
_KEY_LINE = r"[A-Za-z0-9+/=]{16,}+"
_HAS_DIGIT = r"(?=[\w-]{0,200}\d)"

# By their cue. What is masked is the pattern's group, or else all of it.
_FORMATS = {
    "sk-": rf"sk-(?:(?:ant|proj)-[\w-]{{20,}}|{_HAS_DIGIT}(?![a-z-]*+\d*+(?![\w-]))[\w-]{{20,}})",
    "sk_": r"sk_(?:live|test)_\w{16,}",
    "rk_live_": r"rk_live_\w{16,}",
    "whsec_": r"whsec_\w{24,}",
    "gsk_": r"gsk_\w{40,}",
    "xai-": r"xai-\w{40,}",
    "hf_": r"hf_[A-Za-z0-9]{30,}",
    "gh": r"gh[pousr]_[A-Za-z0-9]{30,}",
    "github_pat_": r"github_pat_\w{30,}",
    "glpat-": r"glpat-[\w-]{20,}",
    "lineal_": r"lineal_[0-9a-f]{8}_[0-9a-f]{64}",
    "npm_": r"npm_[A-Za-z0-9]{36,}",
    "pypi-": r"pypi-AgE[\w-]{40,}",
    "xox": r"xox[abeoprs]-[\w-]{10,}",
    "hooks.slack.com/": r"hooks\.slack\.com/services/([\w/]{20,})",
    "AKIA": r"AKIA[A-Z0-9]{16}\b",
    "ASIA": r"ASIA[A-Z0-9]{16}\b",
    "AIza": r"AIza[\w-]{30,}",
    "ya29.": r"ya29\.[\w-]{20,}",
    "SG.": r"SG\.[\w-]{16,}+\.[\w-]{16,}",
    "eyJ": r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*",
    "Bearer ": rf"Bearer {_HAS_DIGIT}([\w.~+/=-]{{16,}})",
    "Basic ": r"Basic (?=\w{0,200}[\d=])(?=[A-Za-z0-9+/]{2,200}[A-Z])([A-Za-z0-9+/]{12,}=*)",
}
_ANYWHERE = {
    "://": r"""://[^\s:/@"']{0,200}+:(?![$<{%])([^\s/"'`]{1,200})@(?=[\w\[$<{])""",
    "PRIVATE KEY": (
        rf"PRIVATE KEY(?: BLOCK)?-----(?:{_KEY_GAP}[\w-]{{1,20}}: [^\n\\]{{0,200}}+){{0,4}}+"
        rf"{_KEY_GAP}({_KEY_LINE}(?:{_KEY_GAP}{_KEY_LINE})*+"
        rf"(?:(?:{_KEY_GAP}[\w+/=]{{1,15}}+){{1,2}}(?={_KEY_GAP}-----END))?)"
    ),
}
# Also after an escaped line end, a terminal's colour code, and the sign of a diff's removed line.
_STARTS_A_WORD = r"(?:(?<![\w-])|(?<=\\n)|(?<=\[m)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?m:(?<=^-)))"
_PATTERNS = [
    (cue.encode(), re.compile(f"{start}{pattern}".encode()))
    for start, patterns in ((_STARTS_A_WORD, _FORMATS), ("", _ANYWHERE))
    for cue, pattern in patterns.items()
]

_SECRET_NAMES = (b"passw", b"secret", b"token", b"key")
_ASSIGNMENT = re.compile(
    rb"(?P<name>passw(?:or)?d|secret|token"
    rb"|(?:(?<=api)|(?<=account)|(?<=(?:api|ret|ess|ate|ion|ing|ter)[_-])|(?<=secret|access))key)"
    rb"""(?:["']?,?\s{1,60}+["']?value)?"""  # A list of names and values, as Kubernetes has.
    rb"""(?:\\?["'])?(?:: ?str)?(?P<sign>[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40})"""
    rb"""(?:\s{1,40}+(?=["']))?(?P<quote>\\?["'])?"""
    rb"""(?P<value>(?(quote)[^\s"'\\]|[^\s"'\\`,;&()\[\]{}<>]){6,2000}+)"""
    rb"""(?(quote)(?P=quote)|(?![(\[{<]))""",
    re.IGNORECASE,
)
_COLOUR_CUE = re.compile(rb"\[[\d;]{1,20}m")
_COLOUR = re.compile(rb"((?:\x1b|\\u001[bB]|\\x1[bB]|\\033)\[[\d;]{0,20}m)")
_PLACEHOLDER = re.compile(rb"^[$<{%\[/=]|://|\{|passw(?:or)?d\d?$|your|xxxx|\*\*\*|\.\.\.", re.I)
_PLAIN_WORDS = re.compile(rb"[A-Za-z_.:!?*-]+")
_REFERENCE = re.compile(rb"[A-Za-z_]\w*(?:(?:\.|::|->)\w+)+|[a-z]+\d*(?:_[a-z]+\d*)+|[A-Z]+\d*_\w+")


def mask(text: str) -> str:
    """The text with each credential replaced by MASK. Every line keeps its number."""
    # One byte for each character, so that positions carry over.
    plain = text.encode("ascii", "replace")
    pieces, done = [], 0
    for start, end in sorted([*_credentials(plain), *_under_colours(plain)]):
        if start >= done:
            pieces += [text[done:start], MASK]
        pieces.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join([*pieces, text[done:]]) if pieces else text


def _credentials(text: bytes) -> list[Span]:
    return [*_known_formats(text), *_assigned_secrets(text)]


def _under_colours(text: bytes) -> Iterator[Span]:
    """A logger that colours names and values apart puts its codes between them."""
    if not _COLOUR_CUE.search(text):
        return
    pieces = _COLOUR.split(text)
    ends = list(accumulate(map(len, pieces[::2])))
    skipped = [0, *accumulate(map(len, pieces[1::2]))]
    for start, end in _credentials(b"".join(pieces[::2])):
        yield start + skipped[bisect_right(ends, start)], end + skipped[bisect_left(ends, end)]


def _known_formats(text: bytes) -> Iterator[Span]:
    for cue, pattern in _PATTERNS:
        if cue in text:
            yield from (match.span(pattern.groups) for match in _matches(text, text, cue, pattern))


def _assigned_secrets(text: bytes) -> Iterator[Span]:
    lowered = text.lower()
    for cue in _SECRET_NAMES:
        for match in _matches(text, lowered, cue, _ASSIGNMENT):
            if _is_secret(match):
                yield match.span("value")


def _matches(
    text: bytes, searched: bytes, cue: bytes, pattern: re.Pattern[bytes]
) -> Iterator[re.Match[bytes]]:
    at = 0
    while (at := searched.find(cue, at)) >= 0:
        if match := pattern.match(text, at):
            yield match
        at = match.end() if match else at + 1


def _is_secret(assignment: re.Match[bytes]) -> bool:
    """Tell `token = "f3a9…"` and `DB_PASSWORD=hunter` from `token = next_token`."""
    name, sign, quote, value = assignment.group("name", "sign", "quote", "value")
    if _PLACEHOLDER.search(value) or (not quote and _REFERENCE.fullmatch(value)):
        return False
    is_password = name.lower().startswith(b"passw")
    if name.isupper() and (sign == b"=" or (quote and is_password)):
        return is_password or len(value) >= 12
    if _PLAIN_WORDS.fullmatch(value):
        return bool(quote) and is_password and b"passw" not in value.lower()
    if is_password:
        return bool(quote) or sign != b" = "
    return len(value) >= 16 and not _REFERENCE.fullmatch(value)
