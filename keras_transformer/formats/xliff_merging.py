"""Brings a translated XLIFF file up to date with its source: new units, and changed sources."""

import html
import re
from collections.abc import Iterable
from typing import Any

from lxml import etree

from keras_transformer.common.errors import InputError
from keras_transformer.formats.document import Key, Order, Splices, indentation_at
from keras_transformer.formats.xliff import Xliff
from keras_transformer.formats.xml_source import name_of


def units_of(file: Xliff) -> dict[str, dict[str, Any]]:
    """By their ids, for each `file` element by its name."""
    return {
        name: _by_name(element.iter("{*}trans-unit", "{*}unit"), "id")
        for name, element in _files_of(file).items()
    }


def outline_of(element: Any) -> str:
    """Its content, in a form that stays the same when a tool saves the file in its own style."""
    return re.sub(r"\s*\n\s*", " ", _outline(element)).strip()


def renamed(old: Xliff, new: Xliff) -> str:
    """Where each has one `file` element, the two are the same, whatever a tool has named them."""
    own, theirs, splices = _files_of(old), _files_of(new), Splices(old.text)
    if len(own) == len(theirs) == 1 and own.keys() != theirs.keys():
        old.set(splices, next(iter(own.values())), {_naming(old): next(iter(theirs)) or None})
    return str(splices)


def merge(old: Xliff, new: Xliff) -> str:
    if old.is_version_1 != new.is_version_1:
        raise InputError(f"{old.path} is of another version of XLIFF than {new.path}.")
    splices, old_files, old_units = Splices(old.text), _files_of(old), units_of(old)
    _add_lacking(splices, old, new, old_files, _files_of(new), old.root)
    for name, units in units_of(new).items():
        if name not in old_files:
            continue
        body = next(old_files[name].iter("{*}body"), old_files[name])
        _add_lacking(splices, old, new, old_units[name], units, body)
        for unit_id in units.keys() & old_units[name].keys():
            _renew(splices, old, new, old_units[name][unit_id], units[unit_id])
    return old.with_namespaces_of(new, str(splices))


def changed_segments(old: Xliff, new: Xliff) -> dict[Key, tuple[list[Any], list[Any]]]:
    """Of each unit whose source has changed, the segments that it had and that it has."""
    changed: dict[Key, tuple[list[Any], list[Any]]] = {}
    if not (old.is_version_1 or new.is_version_1):
        old_units = units_of(old)
        for name, units in units_of(new).items():
            for unit_id in units.keys() & old_units.get(name, {}).keys():
                pair = old_units[name][unit_id], units[unit_id]
                own, theirs = (unit.findall("{*}segment") for unit in pair)
                if own and _has_changed(*pair):
                    changed[name, unit_id] = own, theirs
    return changed


def reorder(old: Xliff, new: Xliff, orders: dict[Key, Order]) -> str:
    splices, changed = Splices(old.text), changed_segments(old, new)
    for key, order in orders.items():
        own, theirs = changed[key]
        ids = [segment.get("id") for segment in theirs] + [None] * len(own)
        texts = [
            new.whole(theirs[place])
            if n is None
            else old.around(own[n], old.content(own[n]), {"id": ids[place]})
            for place, n in enumerate(order)
        ]
        old.replace_all(splices, own, texts)
        if theirs:
            _renew_data(splices, old, new, own[0].getparent(), theirs[0].getparent())
    return old.with_namespaces_of(new, str(splices))


def _has_changed(unit: Any, new_unit: Any) -> bool:
    """A reviewer's tool may have cut the same source into other segments. That is no change."""
    before, after = (
        "".join("".join(outline_of(source).split()) for source in _sources_of(each))
        for each in (unit, new_unit)
    )
    return before != after


def _renew(splices: Splices, old: Xliff, new: Xliff, unit: Any, new_unit: Any) -> None:
    if not _has_changed(unit, new_unit):
        return
    if old.is_version_1:
        own, theirs = ([*u.iterchildren("{*}source", "{*}seg-source")] for u in (unit, new_unit))
        for number, source in enumerate(own):
            old.replace(splices, source, "" if number else "".join(map(new.whole, theirs)))
        return
    segments, new_segments = (dict(enumerate(u.findall("{*}segment"))) for u in (unit, new_unit))
    _add_lacking(splices, old, new, segments, new_segments, unit)
    for number in segments.keys() & new_segments.keys():
        sources = [each[number].find("{*}source") for each in (segments, new_segments)]
        if None not in sources:
            old.replace(splices, sources[0], new.whole(sources[1]))
    _renew_data(splices, old, new, unit, new_unit)


def _renew_data(splices: Splices, old: Xliff, new: Xliff, unit: Any, new_unit: Any) -> None:
    """What the inline codes refer to. The old target may still need what the source has lost."""
    own, theirs = (each.find("{*}originalData") for each in (unit, new_unit))
    if theirs is None:
        return
    if own is None:
        for first in [*unit.iterchildren("{*}segment", "{*}ignorable")][:1]:
            splices.insert(old.spans[first].start, new.whole(theirs))
        return
    data = {each.get("id"): old.whole(each) for each in own.iter("{*}data")}
    data |= {each.get("id"): new.whole(each) for each in theirs.iter("{*}data")}
    old.replace(splices, own, old.around(own, "".join(data.values())))


def _add_lacking(
    splices: Splices,
    old: Xliff,
    new: Xliff,
    own: dict[Any, Any],
    theirs: dict[Any, Any],
    parent: Any,
) -> None:
    """Each goes after the element that it follows in the source."""
    previous, leading = None, []
    for key, element in theirs.items():
        text, indentation = new.whole(element), indentation_at(new.text, new.spans[element].start)
        if key in own:
            previous = own[key]
        elif previous is not None:
            splices.insert(old.spans[previous].end, indentation + text)
        else:
            leading.append(text + indentation)
    if leading and own:
        splices.insert(old.spans[next(iter(own.values()))].start, "".join(leading))
    elif leading:
        old.prepend(splices, parent, "".join(leading))


def _files_of(file: Xliff) -> dict[str, Any]:
    return _by_name(file.root.iter("{*}file"), _naming(file)) or {"": file.root}


def _naming(file: Xliff) -> str:
    return "original" if file.is_version_1 else "id"


def _by_name(elements: Iterable[Any], attribute: str) -> dict[str, Any]:
    named, counts = {}, dict[str, int]()
    for element in elements:
        name = element.get(attribute, "")
        counts[name] = counts.get(name, 0) + 1
        named[name if counts[name] == 1 else f"{name}#{counts[name]}"] = element
    return named


def _sources_of(unit: Any) -> list[Any]:
    return unit.findall("{*}source") or unit.findall("*/{*}source")


def _outline(element: Any) -> str:
    parts = [html.escape(element.text or "", quote=False)]
    for child in element:
        if name := name_of(child):
            label = f' id="{child.get("id")}"' if child.get("id") else ""
            parts.append(f"<{name}{label}>{_outline(child)}</{name}>")
        elif child.tag is etree.Entity:
            parts.append(child.text)
        parts.append(html.escape(child.tail or "", quote=False))
    return "".join(parts)
