from .page import Page as Page
from .page import Picture as Picture
from .page import Section as Section
from .result import Result as Result
