from .command import Simulation as Simulation
from .command import simulate as simulate
from .gc import simulate_traces as simulate_traces
from .gcims import simulate_records as simulate_records
from .request import SimulateRequest as SimulateRequest
from .volatiles import planted_peaks as planted_peaks
