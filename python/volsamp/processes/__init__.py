"""Determinantal point processes and volume sampling."""

from volsamp.processes.chain import ChainDiagnostic
from volsamp.processes.dirichlet import DirichletDPP
from volsamp.processes.finite.dpp import FiniteDPP
from volsamp.processes.mercer import MercerDPP
from volsamp.processes.ope import OPE
from volsamp.processes.projection import ProjectionDPP
from volsamp.processes.proportional import ProportionalVolumeSampling
from volsamp.processes.volume import VolumeSampling

__all__ = [
    "OPE",
    "ChainDiagnostic",
    "DirichletDPP",
    "FiniteDPP",
    "MercerDPP",
    "ProjectionDPP",
    "ProportionalVolumeSampling",
    "VolumeSampling",
]
