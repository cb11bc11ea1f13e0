"""What every group of options shares."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1, le=1_000_000)]


class OptionGroup(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
