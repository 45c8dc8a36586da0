"""Landmarks in a scikit-learn pipeline, on the digits that scikit-learn ships."""

import volsamp as vs
from figures import repeats
from sklearn import datasets, kernel_approximation
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline

X, y = datasets.load_digits(return_X_y=True)
splits = ShuffleSplit(repeats(10), test_size=0.3, random_state=0)
for count in 20, 50, 100:
    for name, kind in ("uniform", kernel_approximation.Nystroem), ("volsamp", vs.sklearn.Nystroem):
        pipeline = make_pipeline(kind(gamma=4e-4, n_components=count, random_state=0), RidgeClassifier(1e-3))
        print(
            f"{count:3} landmarks, {name}: accuracy {cross_val_score(pipeline, X, y, cv=splits).mean():.1%}"
        )
