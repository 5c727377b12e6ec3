from .auditing.audit import Audit, audit
from .auditing.correct import Correction, correct
from .boards.board import Board
from .boards.comparison import Comparison, compare
from .boards.leaderboard import Leaderboard, rank
from .boards.learning_curves import LearningCurves, curves
from .boards.pooled import PooledGain, PooledGains, PooledSystem, pooled_gains
from .boards.results_frame import load_results
from .crowd.aggregation import dawid_skene, needs_annotators, weighted_vote
from .crowd.trust import AgreementGraph, agreement_graph
from .data.items import Items
from .data.labels import Findings, Prediction, Schema, SetInfo, Split, TrainingData, Votes
from .data.loading import fetch, load_task
from .data.task import Task
from .errors import Declined, HarnessError
from .nn.annotator_network import AnnotatorNetwork, Heads
from .nn.batch import Batch, BatchVotes
from .nn.calibration import Calibration
from .nn.classifier import Classifier, Committee, Constant, Ensemble, Extension, Pooled, Predictor
from .nn.encoder import Encoder
from .nn.losses import cross_entropy, lower_component, mean_where, mixup, sharpen, squared_error, supervised
from .nn.meta import MetaOptimiser, estimated_meta_loss, trial_step
from .nn.own_model import Pretrained
from .nn.recipe import Recipe
from .plugin.conformance import check
from .plugin.lab import Lab
from .plugin.out_of_fold import out_of_fold
from .plugin.parameters import from_profile, param
from .plugin.system import CalibratedSystem, NeuralSystem, System
from .results.exporting import export
from .results.kit import kit
from .results.outside_files import score
from .results.pull_request import screen
from .runner.describe import describe
from .runner.enter import accept, submit
from .runner.reproduce import Reproduction, reproduce
from .runner.run import Result, run
from .runner.scaffold import new
from .runner.sweep.sweep import Status, sweep
from .saving.model import Model, load

__all__ = [
    "AgreementGraph",
    "AnnotatorNetwork",
    "Audit",
    "Batch",
    "BatchVotes",
    "Board",
    "CalibratedSystem",
    "Calibration",
    "Classifier",
    "Committee",
    "Comparison",
    "Constant",
    "Correction",
    "Declined",
    "Encoder",
    "Ensemble",
    "Extension",
    "Findings",
    "HarnessError",
    "Heads",
    "Items",
    "Lab",
    "Leaderboard",
    "LearningCurves",
    "MetaOptimiser",
    "Model",
    "NeuralSystem",
    "Pooled",
    "PooledGain",
    "PooledGains",
    "PooledSystem",
    "Prediction",
    "Predictor",
    "Pretrained",
    "Recipe",
    "Reproduction",
    "Result",
    "Schema",
    "SetInfo",
    "Split",
    "Status",
    "System",
    "Task",
    "TrainingData",
    "Votes",
    "accept",
    "agreement_graph",
    "audit",
    "check",
    "compare",
    "correct",
    "cross_entropy",
    "curves",
    "dawid_skene",
    "describe",
    "estimated_meta_loss",
    "export",
    "fetch",
    "from_profile",
    "kit",
    "load",
    "load_results",
    "load_task",
    "lower_component",
    "mean_where",
    "mixup",
    "needs_annotators",
    "new",
    "out_of_fold",
    "param",
    "pooled_gains",
    "rank",
    "reproduce",
    "run",
    "score",
    "screen",
    "sharpen",
    "squared_error",
    "submit",
    "supervised",
    "sweep",
    "trial_step",
    "weighted_vote",
]
