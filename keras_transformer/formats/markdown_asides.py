"""A rule for markdown-it: the notes and tabs of MkDocs, and the containers of Docusaurus."""

import re

from markdown_it.rules_block import StateBlock

# What belongs to one of the first kind is indented below it. The second has a line at each end.
_INDENTED = re.compile(
    r'(?:(?:!!!|\?\?\?\+?) +[\w-]+(?: inline(?: end)?)?|===[!+]*)(?: +"(?P<title>.*)")? *'
)
_FENCE = re.compile(r":{3,} *(?:[\w.-]+(?:\[(?P<label>[^\]]*)\]| +(?P<title>[^\W\d_].*))?)?.*")
_INDENT = 4


def aside(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    found = _FENCE.fullmatch(line) or (_INDENTED.fullmatch(line) if line.strip("= ") else None)
    if not found or state.sCount[start] - state.blkIndent >= _INDENT:
        return False
    if silent:
        return True
    state.push("aside_open", "div", 1)
    if title := (found["title"] or found.groupdict().get("label") or "").strip():
        state.push("title_open", "p", 1)
        token = state.push("inline", "", 0)
        token.content, token.map, token.children = title, [start, start + 1], []
        state.push("title_close", "p", -1)
    state.line = start + 1
    if found.re is _INDENTED:
        _parse_body(state, start, end)
    state.push("aside_close", "div", -1)
    return True


def _parse_body(state: StateBlock, start: int, end: int) -> None:
    indent, last = state.sCount[start] + _INDENT, start + 1
    while last < end and (state.isEmpty(last) or state.sCount[last] >= indent):
        last += 1
    outer = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax = indent, last
    state.md.block.tokenize(state, start + 1, last)
    state.blkIndent, state.lineMax = outer
    state.line = last
