from .autoencoders.double import DoubleAutoencoder as DoubleAutoencoder
from .autoregressive import Autoregression as Autoregression
from .band_autoregression import BandAutoregression as BandAutoregression
