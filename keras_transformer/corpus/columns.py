"""Finding the source and the target among named columns or keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.common.messages import listing
from keras_transformer.corpus.language_labels import major_language, matching_language
from keras_transformer.formats.lines import tidy

HOW_TO_CHOOSE = (
    "Choose with --source-column and --target-column, or with --source-lang and --target-lang."
)

# In order of preference, so that "source" wins over "original" in a file that has both.
_ROLE_NAMES = (
    ("source", "src", "original", "input"),
    ("target", "tgt", "trg", "translation", "translated", "reference", "output"),
)
_ROLE_SUFFIX = re.compile(r"[-_ ]?(text|sentence|segment|string)?s?( ?\(.*\))?$")


def fold(name: str) -> str:
    return re.sub(r"[-_\s]+", " ", tidy(name).casefold())


@dataclass(frozen=True)
class Choice:
    """What the user said about the two sides. Each tuple holds the source's, then the target's."""

    columns: tuple[str | int | None, str | int | None]
    languages: Languages
    # What the file calls the two sides, once a reader has found them.
    labels: list[str | None] = field(default_factory=lambda: [None, None])

    def candidates(self, names: Sequence[str]) -> list[list[int]]:
        """For each side, the indices of the names that were chosen or that speak for themselves."""
        found = []
        for column, language, roles in zip(self.columns, self.languages, _ROLE_NAMES, strict=True):
            if column is None:
                matches = matching_language(language, names) if language else []
                found.append(matches or _matching_role(roles, names))
            elif str(column).isdecimal():
                found.append([])
            else:
                found.append([i for i, name in enumerate(names) if fold(name) == fold(str(column))])
        return found

    def is_named_by(self, cells: Sequence[str]) -> bool:
        """Whether the cells name a chosen column, both chosen languages, or both roles."""
        found = self.candidates(cells)
        return (
            any(column and indices for column, indices in zip(self.columns, found, strict=True))
            or (all(found) and found[0] != found[1])
            or all(_matching_role(roles, cells) for roles in _ROLE_NAMES)
        )

    def resolve(self, names: Sequence[str], usable: Sequence[int], file_name: str) -> list[int]:
        """Both indices, or none if nothing tells the sides apart. `usable` columns hold text."""
        found = [int(c) - 1 if c.isdecimal() else None for c in map(str, self.columns)]
        for side, matches in enumerate(self.candidates(names)):
            if len(matches) > 1:
                rivals = listing(names[index] for index in matches)
                raise InputError(f"{file_name}: {rivals} fit the same side. {HOW_TO_CHOOSE}")
            if matches:
                found[side] = matches[0]
        languages = [index for index, name in enumerate(names) if major_language(name)]
        for side, index in enumerate(found):
            column, language = self.columns[side], self.languages[side]
            wanted = column if column is not None else language if len(languages) > 1 else None
            if wanted is not None and (index is None or index >= len(names)):
                present = listing(names) if any(names) else f"{len(names)} columns and no header"
                raise InputError(
                    f"{file_name} has no column {listing([str(wanted)])}: it has {present}. "
                    + HOW_TO_CHOOSE
                )
        if len(languages) == 2 and not any(self.columns) and not set(found) & set(languages):
            # Beside two languages, a lone "source" says where the text came from.
            found = found if None not in found else [None, None]
        if found.count(None) == 1:
            pool = languages if len(languages) == 2 and set(found) & set(languages) else usable
            others = [index for index in pool if index not in found]
            if len(others) != 1:
                raise InputError(f"{file_name}: only one side is clear. {HOW_TO_CHOOSE}")
            found[found.index(None)] = others[0]
        if found[0] is not None and found[0] == found[1]:
            raise InputError(f"{file_name}: source and target are the same column. {HOW_TO_CHOOSE}")
        return [index for index in found if index is not None]


def _matching_role(roles: Sequence[str], names: Sequence[str]) -> list[int]:
    stems = [_ROLE_SUFFIX.sub("", fold(name[:100]), count=1) for name in names]
    role = next((role for role in roles if role in stems), None)
    return [index for index, stem in enumerate(stems) if stem == role]
