"""Names for the array types that pass between Python and the kernels."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[np.int64]
Masks: TypeAlias = NDArray[np.int8]

# One game: an element of a structured array. Kernels reach its fields as attributes.
State: TypeAlias = Any
Record: TypeAlias = State
