"""The base of all typed settings."""

import difflib
import os
from typing import Any, Self

import pydantic

from keras_transformer.common.errors import InputError


class Settings(pydantic.BaseModel):
    """Typed and frozen. `checked` turns a mistake into an error that names its key."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Any, *, file: str | os.PathLike[str] | None = None) -> Self:
        """`file` is where the values were read, for the message."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            place = f"{file}: " if file else ""
            faults = (f"{place}{cls._explain(fault)}" for fault in error.errors())
            raise InputError("\n".join(faults)) from None

    @classmethod
    def _explain(cls, fault: Any) -> str:
        # A part such as "<files>" names a member of a union, and is no key.
        key = ".".join(str(part) for part in fault["loc"] if not str(part).startswith("<"))
        if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            close = difflib.get_close_matches(key, cls._keys(), n=1)
            return f"Unknown setting '{key}'." + (f" Did you mean '{close[0]}'?" if close else "")
        reason = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "model_type":  # pydantic would name our class.
            reason = "Expected keys and values"
        if not key or isinstance(fault["input"], dict):
            return f"Wrong settings{f' in {key!r}' if key else ''}: {reason}"
        return f"Wrong value for '{key}': {reason}. Received {fault['input']!r}."

    @classmethod
    def _keys(cls) -> list[str]:
        keys = list(cls.model_fields)
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                keys += [f"{name}.{key}" for key in field.annotation._keys()]
        return keys

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _truth_is_no_number(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and annotation not in (bool, bool | None):
            raise ValueError("true and false do not apply here")
        return value
