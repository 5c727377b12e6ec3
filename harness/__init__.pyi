from .auditing.audit import Audit, audit
from .crowd.aggregation import dawid_skene, needs_annotators, weighted_vote
from .crowd.trust import AgreementGraph, agreement_graph
from .data.items import Items
from .data.loading import load_task
from .data.model import Findings, Prediction, Schema, Split, TrainingData, Votes
from .errors import Declined, HarnessError
from .models.model import Model, load
from .nn.batch import Batch
from .nn.calibration import Calibration
from .nn.classifier import Classifier, Committee, Constant, Ensemble, Predictor
from .nn.encoder import Encoder
from .nn.losses import cross_entropy, mean_where, mixup, sharpen, squared_error, supervised
from .nn.meta import MetaOptimiser, estimated_meta_loss, trial_step
from .recipe import Recipe
from .results.incoming import score
from .runner.folds import out_of_fold
from .runner.lab import Lab
from .runner.parameters import from_profile, param
from .runner.run import Result, run
from .runner.system import NeuralSystem, System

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
