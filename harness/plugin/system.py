"""What a system is: a name, parameters, `fit` and `predict`."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from harness.data.items import Items
from harness.data.labels import Findings, Prediction, TrainingData
from harness.errors import HarnessError
from harness.nn.calibration import Calibration
from harness.nn.recipe import Recipe
from harness.plugin.parameters import Parameter, from_profile, param
from harness.systems import BASELINE

if TYPE_CHECKING:
    from harness.nn.classifier import Predictor
    from harness.plugin.lab import Lab

USES = ("annotators", "own model", "suite", "trusted")


class System(ABC):
    """A method. One instance is made for each fit, with its parameters as attributes."""

    name: ClassVar[str]
    """Its name on a board."""
    uses: tuple[str, ...] = ()
    """What it needs beyond train and dev: `annotators` (their ids), `suite` (the other sets), `trusted`, or
    `own model` (a pretrained one beside the profile's)."""
    control: ClassVar[str] = BASELINE
    """The system that differs from it in the method alone. Its row shows its gain over that one."""
    papers_encoders: ClassVar[tuple[str, ...]] = ()
    """The English encoders of its paper, which it gets under the profile `paper`."""
    bibtex: ClassVar[str] = ""
    """The BibTeX entry of its paper."""
    findings: Findings = Findings()
    """What `fit` concluded about the train labels."""

    def __init__(self, **values: Any) -> None:
        defaults = {name: parameter.default for name, parameter in declared(type(self)).items()}
        self.__dict__.update(defaults | values)

    def declines(self, data: TrainingData) -> str | None:
        """Why the system cannot run on this data, if it cannot."""
        return None

    def download(self, lab: Lab) -> None:  # noqa: B027
        """Fetch the pretrained models that `fit` will need, before any work starts."""

    @abstractmethod
    def fit(self, data: TrainingData, lab: Lab) -> None:
        """Learn from `data.train`. Any randomness comes from `lab.seed` or `lab.rng`."""

    @abstractmethod
    def predict(self, items: Items) -> Prediction | np.ndarray:
        """Probabilities, items x heads x classes."""

    def portable(self) -> tuple[Predictor, Calibration]:
        """For --save-model: the fitted model, as objects that predict without this class."""
        raise NotImplementedError


class CalibratedSystem(System):
    """A system whose model is calibrated on dev: one temperature and, on a multi-label task, thresholds."""

    calibrate: bool = param(True, help="Fit one temperature on dev.")

    @abstractmethod
    def train(self, data: TrainingData, lab: Lab) -> Predictor:
        """Return the trained model. It may also have `annotator_probabilities(items)`, pairs x heads x classes."""

    def fit(self, data: TrainingData, lab: Lab) -> None:
        self.model, self._ordinal = self.train(data, lab), data.schema.kind == "ordinal"
        self.calibration = Calibration.fit(self.model.probabilities(data.dev.items), data, self.calibrate)

    def predict(self, items: Items) -> Prediction:
        prediction = self.calibration.apply(self.model.probabilities(items))
        if not (hasattr(self.model, "annotator_probabilities") and items.annotators):
            return prediction
        own = self.model.annotator_probabilities(items)
        # The label with the least expected error: on a scale, the median.
        return replace(prediction, annotator_labels=(own.cumsum(-1) >= 0.5 if self._ordinal else own).argmax(-1))

    def portable(self) -> tuple[Predictor, Calibration]:
        return self.model, self.calibration


class NeuralSystem(CalibratedSystem):
    """A system that trains networks. It gets the profile's recipe as parameters, and is calibrated on dev."""

    encoders: ClassVar[int] = 1
    """How many of `lab.encoders` it uses."""

    epochs: int = from_profile(tune=False)
    batch_size: int = from_profile(tune=False)
    learning_rate: float = from_profile(tune=True)
    weight_decay: float = from_profile(tune=True)
    warmup: float = from_profile(tune=False)
    dropout: float = from_profile(tune=True)

    @property
    def recipe(self) -> Recipe:
        """The recipe with this trial's values."""
        return Recipe(**{each.name: getattr(self, each.name) for each in fields(Recipe)})

    def download(self, lab: Lab) -> None:
        lab.download(self.encoders)


def declared(system: type[System]) -> dict[str, Parameter]:
    """A system's parameters, its own first."""
    names = dict.fromkeys(name for base in system.__mro__ for name in vars(base))
    return {name: value for name in names if isinstance(value := getattr(system, name, None), Parameter)}


def parameters(system: type[System], recipe: Mapping[str, Parameter]) -> dict[str, Parameter]:
    """A system's parameters under a profile's recipe."""
    return {
        name: replace(recipe[name], tune=own.tune) if own.default is None else own
        for name, own in declared(system).items()
    }


def summary(system: type[System]) -> str:
    """The first line of the class's docstring, or else of its file's."""
    text = system.__doc__ or getattr(inspect.getmodule(system), "__doc__", None) or ""
    return text.strip().partition("\n")[0]


def checked_uses(system: System) -> tuple[str, ...]:
    if isinstance(system.uses, str) or not set(system.uses) <= set(USES):
        raise HarnessError(f"{system.name} has uses = {system.uses!r}. Make it a tuple of any of {', '.join(USES)}.")
    return tuple(sorted(system.uses))
