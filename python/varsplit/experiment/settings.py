"""Check the tables of a study file against frozen settings classes."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from varsplit.errors import InputError

Whole = Annotated[int, Field(ge=0, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(gt=0, lt=1)]


class Settings(BaseModel):
    """Settings that refuse an unknown key, and name the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, Mapping) and cls.model_config["extra"] == "forbid":
            for key in table.keys() - cls.model_fields.keys():
                raise ValueError(unknown_key(key, list(cls.model_fields)))
        return table

    @classmethod
    def read(cls, table: Mapping[str, Any], where: str) -> Self:
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            problem = error.errors()[0]
            # The name of a union's member, such as "constrained-int", is no part of the key.
            keys = [str(key) for key in problem["loc"] if str(key).replace(" ", "_").isidentifier()]
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] not in ("value_error", "missing"):
                message += f"; got {problem['input']!r}"
            place = ".".join(filter(None, [where, *keys]))
            raise InputError(f"{place}: {message}." if place else f"{message}.") from None

    def chosen(self, **selection: Any) -> dict[str, Any]:
        """Give the settings that differ from their defaults, so that a new one changes no key."""
        return self.model_dump(exclude_defaults=True, **selection)


def unknown_key(key: str, known: list[str]) -> str:
    near = difflib.get_close_matches(key.lower(), known, n=1)
    hint = f'Did you mean "{near[0]}"? ' if near else ""
    return f'There is no key "{key}". {hint}The keys are {", ".join(known)}'
