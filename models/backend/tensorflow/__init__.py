"""The seam on TensorFlow. `../plain.py` says what each function means."""

from wordweft.models.backend.tensorflow.kernels import *  # noqa: F403
from wordweft.models.backend.tensorflow.sizes import *  # noqa: F403
from wordweft.models.backend.tensorflow.sparse import *  # noqa: F403
from wordweft.models.backend.tensorflow.step import *  # noqa: F403
