"""A constrained formulation experiment, from factors to a fitted model. The responses are simulated."""

import numpy as np
import volsamp as vs
from figures import panels, save

space = vs.Space(
    {
        "resin": vs.Continuous(0.3, 0.7),
        "solvent": vs.Continuous(0.1, 0.5),
        "pigment": vs.Continuous(0.05, 0.3),
        "cure": vs.Continuous(80, 140),
    },
    constraints=["pigment <= 0.6 * resin", "cure + 100 * solvent <= 175"],
    mixture=["resin", "solvent", "pigment"],
)
design = vs.optimal_design(space, "quadratic", 18, criterion="I", rng=0)
print(design, design.evaluate(), sep="\n\n")

runs = design.points
hardness = (
    60 * runs.resin + 20 * runs.solvent + 400 * runs.resin * runs.pigment - ((runs.cure - 115) / 10) ** 2
)
fit = design.fit(hardness + np.random.default_rng(0).normal(0, 0.5, len(runs)))
trials = space.sample(5000, rng=0)
print(f"\n{fit}\n\nThe hardest blend predicted:\n{trials.iloc[[fit.predict(trials).argmax()]]}")

axes = panels(1, 3)
vs.plot.design(design, "resin", "solvent", ax=axes[0])
vs.plot.fraction_of_design_space(
    {"I-optimal": design, "D-optimal": vs.optimal_design(space, "quadratic", 18, rng=0)}, ax=axes[1]
)
blends = vs.Space(
    {name: space.factors[name] for name in space.mixture}, "pigment <= 0.6 * resin", space.mixture
)
vs.plot.sensitivity(vs.approximate_design(blends, "quadratic"), "resin", "solvent", ax=axes[2])
save("formulation")
