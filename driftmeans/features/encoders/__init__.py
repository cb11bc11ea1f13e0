"""One encoder for each kind of column. A new kind is a module here and an entry in `Input`."""

from typing import Annotated

from pydantic import Field

from driftmeans.features.encoders.category import Category
from driftmeans.features.encoders.date import Date
from driftmeans.features.encoders.multi_select import MultiSelect
from driftmeans.features.encoders.number import Number
from driftmeans.features.encoders.ordered import Ordered
from driftmeans.features.encoders.place import Place
from driftmeans.features.encoders.text import Text
from driftmeans.features.encoders.vector import Vector

__all__ = [
    "Category",
    "Date",
    "Input",
    "MultiSelect",
    "Number",
    "Ordered",
    "Place",
    "Text",
    "Vector",
]

Input = Annotated[
    Number | Date | Category | Ordered | MultiSelect | Place | Text | Vector,
    Field(discriminator="kind"),
]
