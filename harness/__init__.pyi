from .auditing.audit import Audit, audit
from .crowd.aggregation import dawid_skene, needs_annotators, weighted_vote
from .crowd.trust import AgreementGraph, agreement_graph
from .data.items import Items
from .data.labels import Findings, Prediction, Schema, Split, TrainingData, Votes
from .data.loading import load_task
from .errors import Declined, HarnessError
from .nn.batch import Batch
from .nn.calibration import Calibration
from .nn.classifier import Classifier, Committee, Constant, Ensemble, Predictor
from .nn.encoder import Encoder
from .nn.losses import cross_entropy, mean_where, mixup, sharpen, squared_error, supervised
from .nn.meta import MetaOptimiser, estimated_meta_loss, trial_step
from .nn.recipe import Recipe
from .plugin.lab import Lab
from .plugin.out_of_fold import out_of_fold
from .plugin.parameters import from_profile, param
from .plugin.system import NeuralSystem, System
from .results.outside_files import score
from .runner.run import Result, run
from .saving.model import Model, load

__all__ = [
    "AgreementGraph",
    "Audit",
    "Batch",
    "Calibration",
    "Classifier",
    "Committee",
    "Constant",
    "Declined",
    "Encoder",
    "Ensemble",
    "Findings",
    "HarnessError",
    "Items",
    "Lab",
    "MetaOptimiser",
    "Model",
    "NeuralSystem",
    "Prediction",
    "Predictor",
    "Recipe",
    "Result",
    "Schema",
    "Split",
    "System",
    "TrainingData",
    "Votes",
    "agreement_graph",
    "audit",
    "cross_entropy",
    "dawid_skene",
    "estimated_meta_loss",
    "from_profile",
    "load",
    "load_task",
    "mean_where",
    "mixup",
    "needs_annotators",
    "out_of_fold",
    "param",
    "run",
    "score",
    "sharpen",
    "squared_error",
    "supervised",
    "trial_step",
    "weighted_vote",
]
