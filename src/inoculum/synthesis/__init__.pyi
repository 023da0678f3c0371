from .command import synthesize as synthesize
from .latent_gaussian import LatentGaussian as LatentGaussian
from .records import SyntheticRecords as SyntheticRecords
from .registered_draws import RegisteredDraws as RegisteredDraws
from .request import SynthesizeRequest as SynthesizeRequest
from .tables.rows import SyntheticTable as SyntheticTable
from .tables.trees import TreeSampler as TreeSampler
from .warped_copies import WarpedCopies as WarpedCopies
