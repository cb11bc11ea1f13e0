"""What the report says about a cluster's texts."""

from pydantic import BaseModel, Field


class TypicalText(BaseModel):
    row: int = Field(description="Position in `labels`, from 0.")
    text: str = Field(description="Without markup, and cut short if it is long.")
