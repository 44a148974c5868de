"""The items of a list have no keys. They are known by their sources, wherever they now stand."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator

from keras_transformer.documents.keeping import is_ours
from keras_transformer.documents.record import digest
from keras_transformer.formats.document import Document, Entry, Key, Order, Origin

# For each entry of an item, the rest of its key and the digest of its source.
_Item = tuple[tuple[Key, str], ...]


def reordered(
    output: Document, source: Document, origins: dict[Key, Origin]
) -> tuple[Document, dict[Key, Origin]]:
    """The output with each list in the source's order, and the origins by their new keys."""
    depth = -1
    # From the outside in, since a list inside an item moves with it.
    while lists := {key: n for key, n in output.lists(source).items() if len(key) > depth}:
        depth = min(map(len, lists))
        own, theirs = _items_of(output, depth), _items_of(source, depth)
        orders: dict[Key, Order] = {}
        for key, (own_count, count) in lists.items():
            if len(key) == depth:
                items = [own.get((*key, n), []) for n in range(own_count)]
                new_items = [theirs.get((*key, n), []) for n in range(count)]
                order = _order_of(items, new_items, depth, origins, output.is_bilingual)
                orders |= {key: order} if order != list(range(own_count)) else {}
        if orders:
            origins = _moved(origins, orders, depth, {} if source.is_bilingual else theirs)
            output = output.with_text(output.reordered(source, orders))
    return output, origins


def _items_of(document: Document, depth: int) -> dict[Key, list[Entry]]:
    items = defaultdict(list)
    for entry in document.entries:
        items[entry.key[: depth + 1]].append(entry)
    return items


def _order_of(
    items: list[list[Entry]],
    new_items: list[list[Entry]],
    depth: int,
    origins: dict[Key, Origin],
    is_bilingual: bool,
) -> Order:
    def source_of(entry: Entry) -> str:
        origin = None if is_bilingual else origins.get(entry.key)
        return origin.source if origin else digest(entry.source)

    old = [tuple((e.key[depth + 1 :], source_of(e)) for e in item) for item in items]
    new = [tuple((e.key[depth + 1 :], digest(e.source)) for e in item) for item in new_items]
    order = _matched(old, new)
    # What the source has lost stays at the end, unless all of it is our own.
    surplus = sorted(set(range(len(old))) - set(order))
    is_persons = [any(e.text and not is_ours(e, origins.get(e.key)) for e in x) for x in items]
    return order + [number for number in surplus if is_persons[number]]


def _matched(old: list[_Item], new: list[_Item]) -> Order:
    """By all of an item's sources, then by one such as an id, then by the item that it follows."""
    order: Order = [None] * len(new)

    def match(own: Iterator[tuple[Hashable, int]], theirs: Iterator[tuple[Hashable, int]]) -> None:
        waiting, taken = defaultdict[Hashable, deque[int]](deque), set(order)
        for sign, number in own:
            waiting[sign].extend([number] * (number not in taken))
        for sign, place in list(theirs):
            while order[place] is None and waiting[sign]:
                if (number := waiting[sign].popleft()) not in taken:
                    order[place] = number
                    taken.add(number)

    match(((item, n) for n, item in enumerate(old)), ((item, n) for n, item in enumerate(new)))
    match(_unique_parts(old), _unique_parts(new))
    taken = set(order)
    match(_after([n if n in taken else None for n in range(len(old))]), _after(order))
    return order


def _unique_parts(items: list[_Item]) -> Iterator[tuple[Hashable, int]]:
    counts = Counter(part for item in items for part in item)
    return ((part, n) for n, item in enumerate(items) for part in item if counts[part] == 1)


def _after(matched: Order) -> Iterator[tuple[Hashable, int]]:
    """Each place that is not matched, with the last match before it."""
    previous = None
    for place, number in enumerate(matched):
        if number is None:
            yield previous, place
        else:
            previous = number


def _moved(
    origins: dict[Key, Origin], orders: dict[Key, Order], depth: int, copied: dict[Key, list[Entry]]
) -> dict[Key, Origin]:
    """`copied` has the entries that a new item brings along, in the source's language."""
    places = {(*key, n): p for key, order in orders.items() for p, n in enumerate(order)}
    moved = {}
    for key, origin in origins.items():
        if key[:depth] not in orders:
            moved[key] = origin
        elif (place := places.get(key[: depth + 1])) is not None:
            moved[(*key[:depth], place, *key[depth + 1 :])] = origin
    new_items = (
        (*key, p) for key, order in orders.items() for p, n in enumerate(order) if n is None
    )
    for entry in (entry for item in new_items for entry in copied.get(item, [])):
        moved[entry.key] = Origin("copied", digest(entry.source), digest(entry.text))
    return moved
