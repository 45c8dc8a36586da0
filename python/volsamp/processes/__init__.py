"""Determinantal point processes and volume sampling."""

from volsamp.processes.dirichlet import DirichletDPP
from volsamp.processes.ope import OPE
from volsamp.processes.projection import ProjectionDPP

__all__ = ["OPE", "DirichletDPP", "ProjectionDPP"]
