"""Determinantal point processes and volume sampling."""

from volsamp.processes.chain import ChainDiagnostic
from volsamp.processes.dirichlet import DirichletDPP
from volsamp.processes.finite.dpp import FiniteDPP
from volsamp.processes.ope import OPE
from volsamp.processes.projection import ProjectionDPP

__all__ = ["OPE", "ChainDiagnostic", "DirichletDPP", "FiniteDPP", "ProjectionDPP"]
