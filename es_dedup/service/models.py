"""What the service takes and gives. The OpenAPI page is made from these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from es_dedup.decisions.reading import Kind

_TEXT = "东川市图书馆新馆今天开放，市民凭身份证即可免费借阅图书。"

Record = Annotated[
    dict[str, Any],
    Field(
        description="Any JSON object with a text. Its id is its id, _id, uuid or 编号.",
        examples=[{"id": "a1", "text": _TEXT}],
    ),
]
Records = Record | list[Record]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Comparison(_Request):
    first: str | Record = Field(examples=[_TEXT])
    second: str | Record = Field(description="It arrives after the first.", examples=[_TEXT])


class Decision(BaseModel):
    id: str | int
    decision: Kind
    duplicate_of: str | int | None = None
    fingerprint: str | None = Field(None, description="Of the texts that were decided on.")


class _Judged(BaseModel):
    model_config = ConfigDict(extra="allow")  # the method's details, such as `differences`

    score: float | None = Field(None, description="From 0 to 1; absent if nothing was near.")
    reason: str | None = None


class Verdict(_Judged):
    duplicate: bool
    variant: bool = Field(description="A close copy that says something of its own, and stays.")


class Match(Verdict):
    """`duplicate` says if the query would go for it."""

    id: str
    group: str


class Standing(Verdict):
    id: str
    group: str = Field(description="Its keeper's id, or its own.")
    story: str = Field(description="The id of its story's first document, or its own.")


class Stored(Standing):
    record: Record


class Matches(BaseModel):
    id: str
    matches: list[Match]
    nearest: list[Match] = Field([], description="For `semantic`: the best under the threshold.")


class Member(_Judged):
    id: str
    title: str | None = None


class Group(BaseModel):
    group: str
    title: str | None = None
    size: int
    duplicates: list[Member]


class Deleted(BaseModel):
    id: str
    moved: dict[str, str] = Field(description="The new group of each of its duplicates.")


class Passage(BaseModel):
    start: int = Field(description="Offsets count code points, and an end is exclusive.")
    end: int
    source: str
    source_start: int
    source_end: int
    score: float
    reworded: bool
    quoted: bool
    widely_shared: bool
    reason: Literal["template", "references", "boilerplate"] | None = Field(
        None, description="Why it is not counted."
    )


class Source(BaseModel):
    id: str
    share: float


class Checked(BaseModel):
    id: str
    copied: float
    sources: list[Source]
    passages: list[Passage]
    not_counted: list[Passage]


class Health(BaseModel):
    status: Literal["ok"]


class Problem(BaseModel):
    error: str
    field: str | None = Field(None, description="The parameter, header or part of the body.")
