"""The seam on PyTorch. `../plain.py` says what each function means."""

from wordweft.models.backend.torch.kernels import *  # noqa: F403
from wordweft.models.backend.torch.sizes import *  # noqa: F403
from wordweft.models.backend.torch.sparse import *  # noqa: F403
from wordweft.models.backend.torch.step import *  # noqa: F403
